"""Small helpers for the words in messages."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from difflib import get_close_matches

from webhook.model.budget import spend

# Comparing spellings is quadratic in their length and linear in their number.
_MAX_SPELLING = 100
_MAX_CANDIDATES = 40
_WORD = re.compile(r"[a-z0-9]+")
_NUMBER = re.compile(r"[0-9]+")
_NAP = re.compile(r"\bNAP\b")


def nearest(word: str, candidates: Iterable[str], cutoff: float = 0.6) -> str | None:
    names = everything = list(candidates)
    if len(names) > _MAX_CANDIDATES:
        # The names that sort next to the word share the longest prefix with it.
        names = sorted(names)
        first = max(0, bisect_left(names, word) - _MAX_CANDIDATES // 2)
        names = names[first : first + _MAX_CANDIDATES]
    by_folded = {name.lower(): name for name in sorted(names) if name != word}
    length = min(len(word), _MAX_SPELLING)
    spend(20 + len(everything) // 2 + sum(5 + length * len(name) // 8 for name in by_folded))
    found = get_close_matches(word[:_MAX_SPELLING].lower(), by_folded, n=1, cutoff=cutoff)
    return by_folded[found[0]] if found else None


def is_slip(name: str, meant: str) -> bool:
    """Tell a typing mistake, such as `genral`, from another name, such as `team-b` for `team-a`."""
    texts = [text[:_MAX_SPELLING].lower() for text in (name, meant)]
    # A number or a short word is what tells one zone, model or host from the next.
    if _NUMBER.findall(texts[0]) != _NUMBER.findall(texts[1]):
        return False
    given, right = map(_WORD.findall, texts)
    if "".join(given) == "".join(right):
        return True
    differing = [pair for pair in zip(given, right, strict=False) if pair[0] != pair[1]]
    if len(given) != len(right) or len(differing) != 1:
        return False
    short, long = sorted(differing[0], key=len)
    return (short + long).isalpha() and len(short) > 2 and _is_one_key_off(short, long)


def _is_one_key_off(short: str, long: str) -> bool:
    start = next((n for n, letter in enumerate(short) if letter != long[n]), len(short))
    one, other = short[start:], long[start:]
    is_dropped, is_swapped = one == other[1:], one == other[1::-1] + other[2:]
    # In a short word another letter makes another word, as `tpu` is to `gpu`.
    return is_dropped or is_swapped or (one[1:] == other[1:] and len(short) > 5)


def suggestion(word: str, candidates: Iterable[str]) -> str:
    """The end of a sentence that offers the nearest valid name, or else all of them."""
    names = sorted(candidates)
    close = nearest(word, names)
    return f"; did you mean {close!r}?" if close else f"; valid: {', '.join(names)}"


def printable(text: str) -> str:
    """Escape whatever could start a new line or drive a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def listing(items: Iterable[str], conjunction: str = "and", most: int = 3) -> str:
    """Join distinct items as prose, and count those past the first few."""
    names = list(dict.fromkeys(items))
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most} more"]
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} {conjunction} {names[-1]}"


def clauses(items: Iterable[str], most: int = 3) -> str:
    """Join distinct clauses with semicolons, and count those past the first few."""
    found = list(dict.fromkeys(items))
    return "; ".join([*found[:most], f"and {len(found) - most} more"] if found[most:] else found)


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."


def spelled_out(text: str) -> str:
    """Spell out the first "NAP" in a message, unless it does so already."""
    if "auto-provisioning" in text or not (found := _NAP.search(text)):
        return text
    before, words = text[: found.start()], "node auto-provisioning (NAP)"
    begins_a_sentence = before.endswith(". ")
    return before + (sentence(words)[:-1] if begins_a_sentence else words) + text[found.end() :]
