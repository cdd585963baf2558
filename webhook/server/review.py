"""Decodes and encodes AdmissionReview v1."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import msgspec

from webhook.model.text import printable

# The API server cuts every warning to the first figure once their sum passes the second.
_WARNING_LENGTH = 256
_WARNINGS_LENGTH = 4096
# This is ten times the depth of any real workload.
_MAX_DEPTH = 500
_NESTED = (dict, list)
_SENTENCE_END = re.compile(r"(?<=[.?;]) ")


class NotAReviewError(Exception):
    pass


class GroupVersionKind(msgspec.Struct, gc=False):
    group: str = ""
    version: str = ""
    kind: str = ""


class GroupResource(msgspec.Struct, gc=False):
    group: str = ""
    resource: str = ""


class User(msgspec.Struct, gc=False):
    username: str = ""


class Request(msgspec.Struct, rename="camel", gc=False):
    uid: str
    kind: GroupVersionKind | None = None
    resource: GroupResource | None = None
    sub_resource: str | None = None
    name: str | None = None
    namespace: str | None = None
    operation: str = "CREATE"
    user_info: User | None = None
    object: Any = None
    old_object: Any = None
    dry_run: bool | None = None

    @property
    def user(self) -> str:
        return self.user_info.username if self.user_info else ""


class Status(msgspec.Struct):
    message: str
    code: int
    reason: str


class Response(msgspec.Struct, rename="camel", omit_defaults=True):
    uid: str
    allowed: bool
    status: Status | None = None
    patch: bytes | None = None
    patch_type: str | None = None
    warnings: list[str] = []
    audit_annotations: dict[str, str] = {}


class _RequestReview(msgspec.Struct, rename="camel", gc=False):
    api_version: Literal["admission.k8s.io/v1"]
    kind: Literal["AdmissionReview"]
    request: Request


class _ResponseReview(msgspec.Struct, rename="camel"):
    api_version: str
    kind: str
    response: Response


_decode = msgspec.json.Decoder(_RequestReview).decode
_encode = msgspec.json.Encoder().encode


def read_request(body: bytes) -> Request:
    try:
        request = _decode(body).request
        if body.count(b"{") + body.count(b"[") > _MAX_DEPTH:
            _check_depth([request.object, request.old_object])
        return request
    except RecursionError:
        raise NotAReviewError("the body is nested too deeply") from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise NotAReviewError(f"the body is not an AdmissionReview v1: {error!s:.200}") from None


def _check_depth(roots: list[Any]) -> None:
    """Raise RecursionError on deep nesting. The decoder's limit varies with the Python version."""
    level: list[Any] = [roots]
    for _ in range(_MAX_DEPTH):
        level = [
            child
            for value in level
            for child in (value.values() if isinstance(value, dict) else value)
            if child and isinstance(child, _NESTED)
        ]
        if not level:
            return
    raise RecursionError


def write_response(response: Response) -> bytes:
    if response.warnings:
        response.warnings = list(_fitted(response.warnings))
    return _encode(_ResponseReview("admission.k8s.io/v1", "AdmissionReview", response))


def refusal(messages: Iterable[str]) -> Status:
    """Build a denial with one self-contained message per line: an Event shows only the first."""
    return Status("\n".join(messages), 403, "Forbidden")


def _fitted(warnings: Iterable[str]) -> Iterator[str]:
    left = _WARNINGS_LENGTH
    for line in (line for warning in warnings for line in _lines(printable(warning))):
        if (left := left - len(line)) < 0:
            return
        yield line


def _lines(warning: str) -> Iterator[str]:
    """Split a long warning between sentences, so that its fix is not what gets cut off."""
    if len(warning) <= _WARNING_LENGTH:
        yield warning
        return
    topic, _, text = warning.partition(" ")
    line = topic
    for sentence in _SENTENCE_END.split(text):
        # A sentence that needs more than a line is split between its words.
        fits = len(topic) + 1 + len(sentence) <= _WARNING_LENGTH
        for piece in [sentence] if fits else sentence.split(" "):
            if line != topic and len(line) + 1 + len(piece) > _WARNING_LENGTH:
                yield line
                line = topic
            line = f"{line} {piece}"[:_WARNING_LENGTH]
    yield line
