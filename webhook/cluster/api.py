"""The Kubernetes API as raw JSON."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import urlencode

import msgspec
import urllib3

from webhook import __version__
from webhook.cluster.clock import Clock
from webhook.cluster.kubeconfig import choose, origin
from webhook.cluster.page import Page, read_page
from webhook.cluster.transport import Transport
from webhook.documents.errors import InputError

Object: TypeAlias = dict[str, Any]

FIELD_MANAGER = "podfit"

_PAGE_SIZE = 250
_CHUNK_BYTES = 2**16
_CONNECT_SECONDS = 5
_READ_SECONDS = 30
# The server ends each watch after this long, so silence beyond it means a dead connection.
_WATCH_SECONDS = 60
_WARNING = re.compile(r'299 \S+ "((?:[^"\\]|\\.)*)"')


class ApiError(InputError):
    """`status` is the HTTP status, or 0 if the server did not answer."""

    def __init__(self, status: int, cause: str, warnings: tuple[str, ...] = ()) -> None:
        super().__init__(cause)
        self.status, self.warnings = status, warnings

    @property
    def is_passing(self) -> bool:
        """Whether the server is out of reach or overloaded, whatever was asked."""
        return self.status in (0, 429, 502, 503, 504)


class Resource(NamedTuple):
    group: str
    # The first that the cluster serves is used.
    versions: tuple[str, ...]
    plural: str
    namespace: str = ""

    @property
    def name(self) -> str:
        return f"{self.plural}.{self.group}" if self.group else self.plural

    def path(self, name: str = "", version: str = "") -> str:
        version = version or self.versions[0]
        root = f"/apis/{self.group}/{version}" if self.group else f"/api/{version}"
        scope = f"/namespaces/{self.namespace}" if self.namespace else ""
        return f"{root}{scope}/{self.plural}" + (f"/{name}" if name else "")


def is_custom(group: str) -> bool:
    """A custom group has a dot, and of those only Kubernetes' own end in .k8s.io."""
    return "." in group and not group.endswith(".k8s.io")


def core(plural: str, namespace: str = "") -> Resource:
    return Resource("", ("v1",), plural, namespace)


class Written(NamedTuple):
    body: Object
    warnings: tuple[str, ...]


class Api:
    def __init__(self, kubeconfig: str | None = None, context: str | None = None) -> None:
        try:
            cluster, user, self.namespace = choose(kubeconfig, context)
            self._transport = Transport(cluster, user)
        except InputError as error:
            source = origin(kubeconfig, context) or "the pod's account"
            cause = error if error.file else f"{source}: {error}"
            raise InputError(f"cannot load {cause}") from None
        self._host = self._transport.url
        self.clock = Clock()

    @contextmanager
    def _open(
        self,
        method: str,
        path: str,
        query: Mapping[str, str],
        body: object = None,
        content_type: str = "application/json",
    ) -> Iterator[urllib3.BaseHTTPResponse]:
        read_seconds = _WATCH_SECONDS + 10 if "watch" in query else _READ_SECONDS
        timeout = urllib3.Timeout(connect=_CONNECT_SECONDS, read=read_seconds)
        headers = {
            "Accept": "application/json",
            "Content-Type": content_type,
            "User-Agent": f"podfit/{__version__}",
        }
        target = f"{path}?{urlencode(query)}" if query else path
        payload = None if body is None else msgspec.json.encode(body)
        try:
            try:
                response = self._transport.request(method, target, headers, payload, timeout)
            except InputError as error:
                raise ApiError(0, f"cannot log in to {self._host}: {error}") from None
            try:
                self.clock.observe(response.headers.get("Date", ""))
                if response.status >= 300:
                    raise ApiError(response.status, _cause(response), _warnings(response))
                yield response
            finally:
                # A watch that was left half read must not go back into the pool.
                response.close()
                response.release_conn()
        except (urllib3.exceptions.HTTPError, OSError) as error:
            cause = str(error).rpartition(">: ")[2].strip()
            raise ApiError(0, f"cannot reach {self._host}: {cause}") from None
        except msgspec.DecodeError as error:
            raise ApiError(0, f"{self._host} did not answer as Kubernetes does: {error}") from None

    def send(
        self,
        method: str,
        path: str,
        body: Object | list[Object],
        content_type: str = "application/json",
        **query: str,
    ) -> Written:
        query["fieldManager"] = FIELD_MANAGER
        with self._open(method, path, query, body, content_type) as response:
            return Written(msgspec.json.decode(response.data), _warnings(response))

    def apply(self, resource: Resource, name: str, body: Object) -> Object:
        """Create the object, or set these fields of it. `body` needs its kind."""
        api_version = "/".join(filter(None, (resource.group, resource.versions[0])))
        metadata = {"name": name, **body.get("metadata", {})}
        whole = {"apiVersion": api_version, **body, "metadata": metadata}
        kind = "application/apply-patch+yaml"
        return self.send("PATCH", resource.path(name), whole, kind, force="true").body

    def find(self, resource: Resource, name: str) -> Object | None:
        for version in resource.versions:
            try:
                with self._open("GET", resource.path(name, version), {}) as response:
                    return msgspec.json.decode(response.data, type=Object)
            except ApiError as error:
                if error.status != 404:
                    raise
        return None

    def objects(
        self, resource: Resource, after_page: Callable[[Page], None] | None = None, **query: str
    ) -> Iterator[Object]:
        """Yield each as it arrives. There is no page at all if the cluster lacks this kind."""
        for version in resource.versions:
            paging = {"limit": str(_PAGE_SIZE)}
            try:
                while True:
                    with self._open("GET", resource.path("", version), query | paging) as response:
                        page = yield from read_page(response.stream(_CHUNK_BYTES))
                    if after_page:
                        after_page(page)
                    if not page.metadata.next_page:
                        return
                    paging["continue"] = page.metadata.next_page
            except ApiError as error:
                # RBAC answers before the server looks for the kind.
                absent = error.status == 403 and not self._serves(resource, version)
                if "continue" in paging or not (absent or error.status == 404):
                    raise

    def _serves(self, resource: Resource, version: str) -> bool:
        try:
            root = resource._replace(namespace="").path("", version).rpartition("/")[0]
            with self._open("GET", root, {}) as response:
                served = msgspec.json.decode(response.data)["resources"]
        except ApiError as error:
            return error.status != 404
        return any(entry["name"] == resource.plural for entry in served)

    def watch(self, path: str, **query: str) -> Iterator[tuple[str, Object]]:
        query.update(watch="true", allowWatchBookmarks="true", timeoutSeconds=str(_WATCH_SECONDS))
        with self._open("GET", path, query) as response:
            pending = b""
            for chunk in response.stream(_CHUNK_BYTES):
                *lines, pending = (pending + chunk).split(b"\n")
                for event in map(msgspec.json.decode, filter(None, lines)):
                    found = event["object"]
                    if event["type"] == "ERROR":
                        raise ApiError(found.get("code", 0), found.get("message", "watch failed"))
                    yield event["type"], found


def _cause(response: urllib3.BaseHTTPResponse) -> str:
    try:
        return str(msgspec.json.decode(response.data)["message"])
    except (msgspec.DecodeError, KeyError, TypeError):
        return f"the API server answered {response.status} {response.reason}"


def _warnings(response: urllib3.BaseHTTPResponse) -> tuple[str, ...]:
    quoted = _WARNING.findall(response.headers.get("Warning", ""))
    return tuple(re.sub(r"\\(.)", r"\1", text) for text in quoted)
