"""Steady pod creations through the API server, each checked for its toleration."""

import threading

from harness import wait_until
from harness.objects import SPOT, pod

# A bound, so that the load ends by itself even if a test hangs.
_MOST_REQUESTS = 100_000


class Load:
    def __init__(self, installation, clients=4):
        self.done = 0
        self.failures = []
        self._installation = installation
        self._stop = threading.Event()
        self._threads = [threading.Thread(target=self._run, daemon=True) for _ in range(clients)]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        self.wait_for_more()
        return self

    def __exit__(self, error, *_):
        try:
            if error is None:
                self.wait_for_more()
        finally:
            self._stop.set()
            for thread in self._threads:
                thread.join()

    def wait_for_more(self, count=50):
        goal = self.done + count
        wait_until(lambda: self.done >= goal, "more requests")

    def _run(self):
        while not self._stop.is_set() and self.done < _MOST_REQUESTS:
            try:
                reply = self._installation.dry_run(pod(select={SPOT: "true"}))
                tolerations = reply.body["spec"]["tolerations"] if reply.status == 201 else []
                if not any(toleration["key"] == SPOT for toleration in tolerations):
                    self.failures.append(reply.body.get("message", "not patched"))
            except OSError as error:
                self.failures.append(repr(error))
            self.done += 1
