"""Judging a set of objects that may refer to one another."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from webhook.capacity.inventory import Inventory
from webhook.capacity.kinds import watched_kind_of
from webhook.documents.document import Document
from webhook.documents.errors import InputError, UnknownValueError
from webhook.documents.field import Field, Object
from webhook.documents.files import expand, read_objects
from webhook.engine.snapshot import Snapshot
from webhook.engine.verdict import Context, judge
from webhook.explain.context import context_of
from webhook.facts.devices import template_made_for
from webhook.facts.kinds import DEVICE_CLAIM_TEMPLATE, FACT_KINDS
from webhook.facts.store import Fact
from webhook.model.demand import Ref, Workload
from webhook.model.findings import Rule, Verdict
from webhook.workloads.kind import Kind
from webhook.workloads.kinds import Kinds
from webhook.workloads.reader import DEFAULT_NAMESPACE, read_workload
from webhook.workloads.unknown_kinds import pod_maker_kind


def identity(ref: Ref) -> dict[str, str]:
    """Return the fields that name an object in every JSON result."""
    return {"kind": ref.kind, "namespace": ref.namespace, "name": ref.name}


@dataclass
class Result:
    workload: Workload
    file: str = ""
    line: int = 0
    # This reports the placeholder or other meaningless value that kept it from being judged.
    unjudged: InputError | None = None
    verdict: Verdict = field(default_factory=Verdict)
    # The manifest as it was given, and a patch of it that mends all its findings.
    data: Object | None = None
    patch: list[dict[str, Any]] | None = None

    @property
    def unknown(self) -> tuple[str, ...]:
        return (self.unjudged.cause,) if self.unjudged else self.verdict.unknown

    def as_json(self) -> dict[str, Any]:
        return {
            **({"file": self.file, "line": self.line} if self.file else {}),
            **identity(self.workload.ref),
            "allowed": self.verdict.allowed,
            "tolerations": [taint.toleration().as_json() for taint in self.verdict.injected],
            "findings": [
                {"rule": finding.rule, "action": finding.action, "message": finding.message}
                | {"patch": None if finding.rule is Rule.ROLLOUT_STALL else self.patch}
                for finding in self.verdict.findings
            ],
            "unknown": list(self.unknown),
            **({"unjudged": str(self.unjudged)} if self.unjudged else {}),
        }


@dataclass
class Manifests:
    results: list[Result] = field(default_factory=list)
    errors: list[InputError] = field(default_factory=list)
    # This counts, by `Kind.group`, the objects of unknown kinds that seem to make pods.
    skipped: Counter[str] = field(default_factory=Counter)
    # These are the claims, classes and similar objects that come with the workloads.
    facts: list[Fact] = field(default_factory=list)


def read_files(paths: Iterable[str], namespace: str, kinds: Kinds) -> Manifests:
    """Read manifests, and continue after an error so that one run shows them all."""
    found = Manifests()
    for file in dict.fromkeys(expand(paths)):
        try:
            for document in read_objects(file):
                try:
                    _read_object(document, namespace, kinds, found)
                except InputError as error:
                    found.errors.append(error)
        except InputError as error:
            found.errors.append(error)
    return found


def _read_object(document: Document, namespace: str, kinds: Kinds, found: Manifests) -> None:
    kind = kinds.of(document.data.get("apiVersion"), document.data.get("kind"))
    watched = watched_kind_of(document.data)
    with document.placing_errors():
        if watched and watched in FACT_KINDS:
            found.facts.append(watched.reduce(document.data, namespace or DEFAULT_NAMESPACE))
        elif made := template_made_for(document.data):
            found.facts.append(DEVICE_CLAIM_TEMPLATE.reduce(made, namespace or DEFAULT_NAMESPACE))
        elif kind is None:
            _refuse_near_miss(Field(document.data), kinds)
            if unknown_kind := pod_maker_kind(document.data):
                found.skipped[unknown_kind] += 1
        if kind is None:
            return
        try:
            workload, unjudged = read_workload(kind, document.data, namespace, kinds), None
        except UnknownValueError as error:
            workload, unjudged = (
                _name_only_workload(kind, document.data, namespace),
                document.place(error),
            )
    found.results.append(
        Result(workload, document.file, document.line, unjudged, data=document.data)
    )


def _refuse_near_miss(root: Field, kinds: Kinds) -> None:
    """Raise an error for a mistyped kind or apiVersion, which would be skipped as unknown."""
    api_version, name = root["apiVersion"].value, root["kind"].value
    if not (isinstance(name, str) and root["spec"]):
        return
    letters = "".join(filter(str.isalpha, unicodedata.normalize("NFKC", name))).lower()
    for kind in (kind for kind in kinds if kind.name.lower() == letters):
        if kinds.of(api_version, kind.name):
            raise root["kind"].error(f"{name!r} is not a kind; did you mean {kind.name!r}?")
        # Knative's Service has the same name as the core Service.
        if api_version in (None, "", "v1", "apps/v1", "batch/v1") and kind.name != "Service":
            raise root["apiVersion"].error(f"must be {kind.api_version} for a {kind.name}")


def _name_only_workload(kind: Kind, data: dict[str, Any], namespace: str) -> Workload:
    metadata = data.get("metadata") or {}
    name = metadata.get("name") or metadata.get("generateName") or ""
    namespace = metadata.get("namespace") or namespace or DEFAULT_NAMESPACE
    return Workload(Ref(kind.group, kind.name, namespace, name))


def context_of_files(
    results: Sequence[Result], errors: Sequence[InputError], inventory: Inventory
) -> Context:
    complete = not errors and not any(result.unjudged for result in results)
    running = ((namespace, dict(labels)) for namespace, labels in inventory.pod_labels)
    return context_of([r.workload for r in results], complete=complete, more_pods=running)


def judge_all(results: Sequence[Result], snapshot: Snapshot, context: Context) -> None:
    for result in results:
        result.verdict = judge(result.workload, snapshot, context)


def patch_all(results: Sequence[Result], snapshot: Snapshot, context: Context) -> None:
    # Only this needs jsonpatch, which takes a while to import.
    from webhook.explain.patches import Patcher

    for result in results:
        if result.verdict.findings and result.data:
            kind, namespace = snapshot.kinds.traits(result.workload), result.workload.ref.namespace
            patcher = Patcher(kind, namespace, snapshot, context)
            result.patch = patcher.patch(result.data, result.verdict)
