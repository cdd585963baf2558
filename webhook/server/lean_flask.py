"""Flask without the per-request work that a webhook has no use for."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

import flask
from flask.sessions import NullSession, SessionInterface
from flask.typing import ResponseReturnValue
from werkzeug.routing import Map, MapAdapter

_JSON = "application/json"


@lru_cache(maxsize=32)
def _adapter(routes: Map, method: str, path: str) -> MapAdapter:
    adapter = routes.bind("podfit", path_info=path, default_method=method)
    adapter.match = lru_cache(adapter.match)  # type: ignore[method-assign]
    return adapter


class _NoSessions(SessionInterface):
    _session = NullSession()

    def open_session(self, app: flask.Flask, request: flask.Request) -> NullSession:
        return self._session


class _NoUploads(flask.Request):
    def close(self) -> None:
        """No route reads a form, so there are no files to close."""


class LeanFlask(flask.Flask):
    request_class = _NoUploads
    session_interface = _NoSessions()

    def create_url_adapter(self, request: flask.Request | None) -> MapAdapter | None:
        """No route depends on the host or the query, so one adapter and match serve each path."""
        return None if request is None else _adapter(self.url_map, request.method, request.path)

    def ensure_sync(self, func: Any) -> Any:
        """No route or hook is a coroutine, since they run inside the event loop."""
        return func

    def preprocess_request(self) -> ResponseReturnValue | None:
        has_hooks = self.before_request_funcs or self.url_value_preprocessors
        return super().preprocess_request() if has_hooks else None

    def process_response(self, response: flask.Response) -> flask.Response:
        """There is no session to save, and no route calls `after_this_request`."""
        return super().process_response(response) if self.after_request_funcs else response

    def do_teardown_request(self, exc: BaseException | None = None) -> None:
        if self.teardown_request_funcs:
            super().do_teardown_request(exc)

    def do_teardown_appcontext(self, exc: BaseException | None = None) -> None:
        if self.teardown_appcontext_funcs:
            super().do_teardown_appcontext(exc)


class JsonResponse(flask.Response):
    """A 200 answer that becomes a full response only if something, such as a hook, touches it."""

    def __init__(self, body: bytes) -> None:
        vars(self)["_untouched"] = body

    def _build(self) -> None:
        if (body := vars(self).pop("_untouched", None)) is not None:
            super().__init__(body, content_type=_JSON)

    def __getattr__(self, name: str) -> Any:
        self._build()
        return super().__getattribute__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._build()
        super().__setattr__(name, value)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if (body := vars(self).get("_untouched")) is None:
            return super().__call__(environ, start_response)
        start_response("200 OK", [("Content-Type", _JSON), ("Content-Length", str(len(body)))])
        return [body]
