"""Evaluating a selector's CEL expression for one device."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from webhook.facts.devices import release_of
from webhook.model.budget import spend
from webhook.model.devices import Device, Property
from webhook.model.quantity import parse_quantity

if TYPE_CHECKING:
    import cel

# The library has no cost limit, so podfit gives it only work whose cost it can foresee: a short
# expression without loops, and no pattern that grows by repetition or by Unicode's ranges.
_MOST_CHARACTERS = 2000
_GROWING_PATTERN = re.compile(r"[^ -~\s]|\{|\\[^\\.bdsw]")
_COSTLY_PART = re.compile(r"matches|\\\w|\[\^")
_STEPS_PER_COSTLY_PART = 500
_BUILT_IN = "!_ -_ @in _!=_ _&&_ _<=_ _<_ _==_ _>=_ _>_ _?_:_ _[_] _||_"
_OF_STRINGS = "contains endsWith matches startsWith"


class Answer(NamedTuple):
    # This is None if podfit cannot tell.
    holds: bool | None
    # The name that the expression reads and that the device lacks.
    missing: str = ""


_UNKNOWN = Answer(None)


# A quantity and a version are each a map with one key, so that they never equal each other.
def _quantity(text: str) -> dict[str, int]:
    return {"quantity": parse_quantity(text)}


def _semver(text: str) -> dict[str, list[int]]:
    if (release := release_of(text)) is None:
        raise ValueError(text)
    return {"semver": list(release)}


def _compare(left: dict[str, Any], right: dict[str, Any]) -> int:
    ((kind, value),) = left.items()
    return int(value > right[kind]) - int(value < right[kind])


_FUNCTIONS: dict[str, Callable[..., object]] = {
    "quantity": _quantity,
    "semver": _semver,
    "compareTo": _compare,
    "isGreaterThan": lambda left, right: _compare(left, right) > 0,
    "isLessThan": lambda left, right: _compare(left, right) < 0,
    "major": lambda version: version["semver"][0],
    "minor": lambda version: version["semver"][1],
    "patch": lambda version: version["semver"][2],
    "lowerAscii": lambda text: text.encode().lower().decode(),
    "upperAscii": lambda text: text.encode().upper().decode(),
}
_EVALUATED = frozenset([*_BUILT_IN.split(), *_OF_STRINGS.split(), *_FUNCTIONS])


@lru_cache(maxsize=256)
def _program(expression: str) -> "cel.Program | None":
    # Loading it takes a fifth of a second, which only a cluster with DRA should pay.
    import logging

    import cel

    # It logs each error of a function that it also raises.
    logging.getLogger("cel").setLevel(logging.CRITICAL)
    try:
        program = cel.compile(expression)
    except ValueError:
        return None
    return program if _EVALUATED.issuperset(program.functions()) else None


def words_in(expression: str) -> frozenset[str]:
    """Give the words of an expression. It can read no property whose name is not among them."""
    return frozenset(re.findall(r"\w+", expression))


def evaluate(expression: str, device: Device) -> Answer:
    """Evaluate it for a device, all of whose properties it is taken to read."""
    if any(one.value is None for one in device.properties):
        return _UNKNOWN
    fields = {"driver": device.driver, "allowMultipleAllocations": device.allows_sharing}
    domains: set[str] = set()
    while True:
        try:
            return _run(expression, fields | _sections(device.properties, domains))
        except KeyError as error:
            name = str(error.args[0])
        except ValueError:
            return _UNKNOWN
        # For the scheduler a domain that the device lacks is an empty map. A name has no dot.
        if "." not in name or name in domains:
            return Answer(False, name) if name in words_in(expression) else _UNKNOWN
        domains.add(name)


def evaluate_for_driver(expression: str, driver: str) -> bool | None:
    """Tell whether it holds for all of a driver's devices or for none, or give None."""
    try:
        return _run(expression, {"driver": driver}).holds
    except KeyError:
        return None


def _run(expression: str, device: dict[str, Any]) -> Answer:
    """Run the library. A KeyError names what the device lacks."""
    is_growing = "matches" in expression and _GROWING_PATTERN.search(expression)
    if is_growing or len(expression) > _MOST_CHARACTERS:
        return _UNKNOWN
    spend(30 + len(expression) + _STEPS_PER_COSTLY_PART * len(_COSTLY_PART.findall(expression)))
    if (program := _program(expression)) is None:
        return _UNKNOWN
    try:
        result = program.execute({"device": device, **_FUNCTIONS})
    except (ArithmeticError, IndexError, RuntimeError, TypeError, ValueError):
        return _UNKNOWN
    return Answer(result) if isinstance(result, bool) else _UNKNOWN


def _sections(properties: Iterable[Property], empty: Iterable[str]) -> dict[str, Any]:
    sections: dict[str, dict[str, dict[str, object]]] = {
        section: {domain: {} for domain in empty} for section in ("attributes", "capacity")
    }
    for one in properties:
        value: object = {"semver": one.value} if isinstance(one.value, tuple) else one.value
        if one.section == "capacity":
            value = _quantity(str(one.value))
        sections[one.section].setdefault(one.domain, {})[one.name] = value
    return sections
