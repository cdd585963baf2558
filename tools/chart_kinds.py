"""Print the chart's files/kinds.yaml: what podfit's tables say that it is sent, and watches."""

from collections.abc import Iterable

import yaml

from webhook.capacity.inventory import CAPACITY_KINDS
from webhook.workloads.kinds import BUILT_IN_KINDS, POD, Kinds

_HEADING = "# Made by `make manifests` from podfit's tables of kinds. Do not edit.\n"


def _by_group(resources: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for group, name in sorted(resources):
        groups.setdefault(group, []).append(name)
    return groups


def render(kinds: Kinds = BUILT_IN_KINDS) -> str:
    judged = [(kind.group, kind.plural) for kind in kinds if kind is not POD]
    scales = [(group, f"{plural}/scale") for group, plural in kinds.scalable]
    watched = [*((kind.group, kind.plural) for kind in CAPACITY_KINDS), *kinds.scalable]
    # A custom group has a dot, and of those only Kubernetes' own end in .k8s.io.
    custom = [(g, plural) for g, plural in watched if "." in g and not g.endswith(".k8s.io")]
    listing = {
        "judged": _by_group(judged + scales),
        "controllers": _by_group((kind.group, kind.name) for kind in kinds if kind is not POD),
        "watched": _by_group(watched),
        "definitions": sorted(f"{plural}.{group}" for group, plural in custom),
    }
    return _HEADING + yaml.safe_dump(listing, sort_keys=False)


if __name__ == "__main__":
    print(render(), end="")
