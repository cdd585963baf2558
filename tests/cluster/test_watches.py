import threading

from harness import wait_until
from harness.objects import node
from webhook.cluster.api import Api, ApiError, core
from webhook.cluster.mirror import Mirror
from webhook.runtime.state import State


class Interrupted(Api):
    """The real API, whose first watch ends after one event and whose second resumes too late."""

    def __init__(self, plane):
        super().__init__(plane.kubeconfig)
        self.plane = plane
        self.statuses = []
        self.steps = iter([self._end_early, self._fall_behind, self._end_early, self._rest])

    def watch(self, path, **query):
        return next(self.steps)(path, query)

    def _end_early(self, path, query):
        self.plane.apply(node(f"watched-{len(self.statuses)}"))
        yield next(super().watch(path, **query))

    def _fall_behind(self, path, query):
        self.plane.apply(node("missed"))
        self.plane.kubectl("delete", "node", "listed")
        try:
            yield from super().watch(path, resourceVersion="1")
        except ApiError as error:
            self.statuses.append(error.status)
            raise

    def _rest(self, path, query):
        threading.Event().wait()


def test_a_watch_survives_its_end_and_410_gone(plane):
    plane.apply(node("listed"))
    # A restarted API server has forgotten every earlier version.
    plane.stop_api_server()
    plane.start_api_server()
    api, state, changes = Interrupted(plane), State(), []
    mirror = Mirror(
        api, core("nodes"), state, lambda found: found["metadata"]["name"], changes.extend
    )
    mirror.start()
    wait_until(lambda: (None, "watched-1") in changes)
    assert api.statuses == [410]
    assert sorted(mirror.values()) == ["missed", "watched-0", "watched-1"]
    assert ("listed", None) in changes
