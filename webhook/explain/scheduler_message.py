"""The causes in a scheduler's message that podfit does not model, in plain words."""

import re

# This maps the scheduler's words to what they mean.
_UNMODELLED = {
    "topology spread constraints (missing required label)": (
        "a label that its topology spread constraints name is missing"
    ),
    "topology spread constraints": "its topology spread constraints allow no more of its pods",
    "free ports": "a host port that it needs is taken",
    "existing pods anti-affinity": "other pods' anti-affinity keeps it away",
    "pod anti-affinity rules": "its anti-affinity keeps it away from pods that run",
    "pod affinity rules": "no pod that its affinity asks for runs",
    "pod affinity/anti-affinity": "pod affinity or anti-affinity keeps it away",
    "max volume count": "no more volumes can be attached",
    "no available disk": "a disk that it needs is in use",
    "ReadWriteOncePod": "another pod uses its ReadWriteOncePod claim",
    "unbound immediate PersistentVolumeClaims": "one of its claims has no volume yet",
    "available persistent volumes to bind": "no volume is free for one of its claims",
    "enough free storage": "there is too little storage for one of its claims",
}
# The rest of the message says only why preemption would not help.
_PREEMPTION = re.compile(r"\s*preemption: .*", re.S)
_NODES = re.compile(r"(\d+) node\(s\)")


def without_preemption(message: str) -> str:
    return _PREEMPTION.sub("", message).rstrip(".,")


def unmodelled_causes(message: str) -> list[str]:
    causes = []
    for part in without_preemption(message).split(", "):
        if words := next((plain for said, plain in _UNMODELLED.items() if said in part), ""):
            nodes = _NODES.search(part)
            where = f" on {nodes[1]} of the nodes" if nodes else ""
            causes.append(words + where)
    return causes
