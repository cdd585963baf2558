"""The rules, in the order in which they run."""

from webhook.engine.rules import (
    busy,
    capacity,
    cloud_quota,
    daemon_sets,
    objects,
    pod,
    queues,
    quota_room,
    quotas,
)
from webhook.engine.rules.check import Check

CHECKS = (
    Check(pod.unknown_scheduler),
    Check(pod.misspelt_or_retired),
    Check(pod.pod_affinity),
    Check(daemon_sets.tolerates_its_nodes, asks_sources=True),
    Check(capacity.pods_fit, asks_sources=True),
    Check(capacity.peak_fits, asks_sources=True),
    # The rest come later, so that they never use up the budget that a GPU denial needs.
    Check(daemon_sets.fits_its_nodes, asks_sources=True),
    Check(cloud_quota.cloud_quota_allows),
    Check(queues.queue_admits, reads_facts=True),
    Check(quotas.limit_ranges_allow, reads_facts=True),
    Check(quotas.quotas_allow, reads_facts=True),
    Check(quotas.priority_has_quota, reads_facts=True),
    Check(objects.missing_classes, reads_facts=True),
    Check(objects.missing_claims, reads_facts=True),
    Check(objects.missing_storage, reads_facts=True),
    Check(objects.volume_conflict, reads_facts=True, asks_sources=True),
    Check(objects.shared_disks, reads_facts=True, only_if_they_may_fit=True),
    Check(quota_room.quotas_have_room, reads_facts=True, only_if_they_may_fit=True, is_of_now=True),
    Check(queues.flavors_have_nodes, asks_sources=True, only_if_they_may_fit=True),
    Check(busy.room_is_free, only_if_they_may_fit=True, is_of_now=True),
)
LASTING = tuple(check for check in CHECKS if not check.is_of_now)
