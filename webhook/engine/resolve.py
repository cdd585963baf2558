"""A pod as the cluster will have changed it, by the time that it is scheduled."""

from msgspec.structs import replace

from webhook.capacity.inventory import Inventory
from webhook.model.demand import Pod, Selection, Workload
from webhook.model.requirements import one_of, term_of
from webhook.policy.policy import Policy


def resolve(pod: Pod, workload: Workload, policy: Policy, inventory: Inventory) -> Pod:
    selection = pod.selection
    if default := inventory.default_selector(workload.ref.namespace):
        selection = _with_default(selection, *default)
    if workload.queued and policy.kueue:
        selection = replace(selection, more_tolerations_possible=True)
    return pod if selection is pod.selection else replace(pod, selection=selection)


def _with_default(selection: Selection, key: str, value: str) -> Selection:
    if any(named == key for term in selection.terms for named, _ in term):
        return selection
    terms = tuple(term_of([*term, (key, one_of(value))]) for term in selection.terms)
    return replace(selection, terms=terms, names=selection.names | {(key, value)})
