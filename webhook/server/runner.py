"""gunicorn: one worker on an event loop, under a master that replaces it if it dies."""

import gc
import os
import socket
import time
from collections.abc import Callable, Sequence
from typing import Any
from wsgiref.types import WSGIApplication

from gunicorn import glogging
from gunicorn.app.base import BaseApplication

from webhook.documents.errors import InputError
from webhook.runtime.logs import log, log_as_json
from webhook.runtime.state import State
from webhook.server.worker import DRAIN_SECONDS, Worker

# A replaced worker's pod is still in the Service. Connections wait this long in the
# listening queue for it to have read its policy, certificate and capacity.
_START_SECONDS = 2.5


def listen(address: str) -> socket.socket:
    """Open `HOST:PORT`. With no host, that is every address, IPv6 too where there is IPv6."""
    host, _, port = address.rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise InputError(f"cannot listen on {address}: write HOST:PORT, such as 127.0.0.1:10250")
    host = host.strip("[]")
    both = not host and socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if both or ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, int(port)), family=family, dualstack_ipv6=both)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise InputError(f"cannot listen on {address}: {cause}") from None


class _Logger(glogging.Logger):  # type: ignore[misc]
    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        log_as_json("gunicorn.error")


class Server(BaseApplication):  # type: ignore[misc]
    """`feeds` start the threads that keep `state` current. They run in each new worker."""

    def __init__(
        self,
        app: WSGIApplication,
        state: State,
        listener: socket.socket,
        feeds: Sequence[Callable[[], None]] = (),
        shutdown_delay: float = 0,
    ) -> None:
        self.state, self.shutdown_delay = state, shutdown_delay
        self._app, self._feeds = app, feeds
        log.info("listening", extra={"fields": {"port": listener.getsockname()[1]}})
        self._descriptor = listener.detach()
        super().__init__()

    def load_config(self) -> None:
        settings = {
            "bind": f"fd://{self._descriptor}",
            "workers": 1,
            "worker_class": Worker,
            "graceful_timeout": int(self.shutdown_delay) + DRAIN_SECONDS + 5,
            "control_socket_disable": True,
            "logger_class": _Logger,
            "loglevel": "warning",
        }
        for name, value in settings.items():
            self.cfg.set(name, value)

    def load(self) -> WSGIApplication:
        state, deadline = self.state, time.monotonic() + _START_SECONDS
        state.recall_policy()
        for start in self._feeds:
            start()
        for needed in state.first_reads:
            needed.wait(deadline - time.monotonic())
        return self._app

    def run(self) -> None:
        # Collections then leave the master's objects alone, and their pages stay shared.
        gc.freeze()
        super().run()
