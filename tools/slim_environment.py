"""Deletes from the image's virtual environment the parts of `kubernetes` that podfit never loads.

All bytecode of what remains is kept, because a read-only root has no place for more.
"""

import argparse
import shutil
from importlib.metadata import Distribution, distributions
from pathlib import Path

# podfit sends plain JSON, and the client imports its generated classes only on demand.
_UNUSED_FILES = (
    "kubernetes/aio",
    "kubernetes/client/api",
    "kubernetes/client/apis",
    "kubernetes/client/models/[!_]*",
    "kubernetes/client/models/__pycache__/[!_]*",
)
# Only `kubernetes.aio` needs these.
_UNUSED_DISTRIBUTIONS = (
    "aiohappyeyeballs",
    "aiohttp",
    "aiohttp-retry",
    "aiosignal",
    "attrs",
    "frozenlist",
    "multidict",
    "propcache",
    "yarl",
)


def _top_level_names(distribution: Distribution) -> set[str]:
    return {file.parts[0] for file in distribution.files or ()} - {"..", "__pycache__"}


def _unused(packages: Path) -> list[Path]:
    paths = [path for pattern in _UNUSED_FILES for path in packages.glob(pattern)]
    for name in _UNUSED_DISTRIBUTIONS:
        for distribution in distributions(name=name, path=[str(packages)]):
            paths += [packages / top for top in _top_level_names(distribution)]
    return paths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environment", type=Path)
    environment = parser.parse_args().environment
    packages = next(environment.glob("lib/*/site-packages"), None)
    if packages is None:
        parser.error(f"{environment} is not a virtual environment")
    for path in _unused(packages):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


if __name__ == "__main__":
    main()
