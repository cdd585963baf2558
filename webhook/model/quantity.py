"""Kubernetes quantities, held as whole thousandths so that sums are exact."""

import re
from functools import lru_cache

from webhook.model.resources import is_extended

UNIT = 1000
MIB = 2**20 * UNIT
GIB = 2**30 * UNIT

# The API server caps a quantity at the largest int64.
_LARGEST = (2**63 - 1) * UNIT
# No amount needs more; the bound keeps hostile input from becoming a huge integer.
_MAX_LENGTH = 100

_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_BINARY = {"Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40, "Pi": 50, "Ei": 60}
_QUANTITY = re.compile(
    r"([+-]?)(?=\.?[0-9])([0-9]*)(?:\.([0-9]*))?(?:[eE]([+-]?[0-9]{1,3})|([KMGTPE]i|[numkMGTPE]?))"
)
_HUGE_PAGES = re.compile(r"hugepages-([1-9][0-9]{0,6}[KMG]i)")


@lru_cache(maxsize=4096)
def parse_quantity(text: str | int | float) -> int:
    """Return the thousandths in a quantity, rounded up as the API server rounds them."""
    spelled = str(text).strip()
    is_short = len(str(text)) <= _MAX_LENGTH
    if is_short and spelled.isascii() and spelled.isdigit():
        # Computed sizes are bare numbers, and seldom in the cache.
        return min(int(spelled) * UNIT, _LARGEST)
    match = _QUANTITY.fullmatch(spelled) if is_short else None
    if match is None:
        raise ValueError(f"{spelled[:_MAX_LENGTH]!r} is not a quantity, such as 2, 500m or 16Gi")
    sign, whole, fraction, exponent, suffix = match.groups("")
    digits = int(whole + fraction) << _BINARY.get(suffix, 0)
    if sign == "-" and digits:
        raise ValueError(f"{spelled!r} is negative")
    power = 3 - len(fraction) + (int(exponent) if exponent else _DECIMAL.get(suffix, 0))
    amount: int = digits * 10**power if power >= 0 else -(-digits // 10**-power)
    return min(amount, _LARGEST)


def _is_in_bytes(resource: str) -> bool:
    return resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages-")


def least_request(resource: str) -> int:
    """Give the amount of which the API server wants each request to be a multiple."""
    if page := _HUGE_PAGES.fullmatch(resource):
        return parse_quantity(page[1])
    return UNIT if is_extended(resource) else 1


def as_request(resource: str, amount: int) -> int:
    """Round down to a short figure of whole bytes. The API server warns of 13.83Gi, say."""
    if not _is_in_bytes(resource):
        return amount
    return amount - amount % max(GIB // 4 if amount >= GIB else MIB, least_request(resource))


def format_amount(resource: str, amount: int) -> str:
    """Spell an amount as a person would write it in a manifest."""
    if _is_in_bytes(resource):
        unit, suffix = (GIB, "Gi") if amount >= GIB or not amount else (MIB, "Mi")
        return f"{amount / unit:.2f}".rstrip("0").rstrip(".") + suffix
    whole, thousandths = divmod(amount, UNIT)
    return f"{whole}.{thousandths:03}".rstrip("0").rstrip(".")


def format_at_most(resource: str, amount: int) -> str:
    """Format an amount, rounding down so that a request for the result still fits."""
    spelled = format_amount(resource, amount)
    if parse_quantity(spelled) > amount:
        return format_amount(resource, max(0, amount - (GIB if "G" in spelled else MIB) // 200))
    return spelled
