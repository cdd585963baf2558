"""GPU models, whatever a platform calls them: `nvidia-tesla-t4`, `Tesla-T4` and `t4` are one."""

import re
from functools import cache

from webhook.machines.table import read_rows

_GIGABYTES = re.compile(r"([0-9]{1,3})gb")


@cache
def _memory_by_model() -> dict[str, int]:
    return {row["model"]: int(row["gb"]) for row in read_rows("gpu_memory.csv")}


def _words(name: str) -> list[str]:
    return re.split(r"[-_. ]", name.lower())


def model_in(name: str) -> str:
    """Give the model that a name is of, or "" if podfit knows none."""
    return next(filter(_memory_by_model().__contains__, _words(name)), "")


def is_same_gpu(name: str, other: str) -> bool:
    """Tell whether two names are of one model with one size, however each is spelled."""
    is_of_model = bool(model_in(name)) and model_in(name) == model_in(other)
    return is_of_model and memory_of(name) == memory_of(other)


def memory_of(name: str) -> int | None:
    """Give a GPU's memory in GB: what its name says, or else the least that its model has."""
    stated = next(filter(None, map(_GIGABYTES.fullmatch, _words(name))), None)
    return int(stated[1]) if stated else _memory_by_model().get(model_in(name))
