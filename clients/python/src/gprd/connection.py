"""HTTP to one daemon, on a kept-alive connection for each thread."""

import http.client
import json
import os
import select
import threading
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urlsplit

DEFAULT_URL = "http://127.0.0.1:8470"
JSON = "application/json"


class GprdError(Exception):
    """The daemon refused a request. `code` is for programs, and the message for people."""

    def __init__(self, message: str, code: str = "", field: str | None = None, status: int = 0) -> None:
        super().__init__(message)
        self.code, self.field, self.status = code, field, status

    @classmethod
    def of(cls, error: Mapping[str, Any], status: int = 0) -> "GprdError":
        return cls(error["message"], error["code"], error.get("field"), status)


class GprdWarning(UserWarning):
    """One of an answer's warnings."""


def pass_on_warnings(answer: Mapping[str, Any]) -> None:
    for warning in answer.get("warnings", ()):
        warnings.warn(f"{warning['message']} ({warning['code']})", GprdWarning, stacklevel=3)


def _plain(value: Any) -> Any:
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"{type(value).__name__} cannot be sent as JSON")


to_json = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=_plain).encode


@dataclass
class Body:
    """What a request sends, and the fields that go beside it in the query string."""

    content: bytes | None = None
    kind: str = JSON
    query: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, fields: Mapping[str, Any]) -> "Body":
        return cls(to_json(fields).encode())


def _query_string(fields: Mapping[str, Any]) -> str:
    pairs = [
        f"{name}={quote(value if isinstance(value, str) else to_json(value), safe='')}"
        for name, value in fields.items()
        if value is not None
    ]
    return "?" + "&".join(pairs) if pairs else ""


class Connection:
    def __init__(self, url: str | None, token: str | None, timeout: float | None) -> None:
        self.url = url or os.environ.get("GPRD_URL") or DEFAULT_URL
        self.token, self.timeout = token, timeout
        self._address = urlsplit(self.url)
        if self._address.scheme not in ("http", "https") or not self._address.hostname:
            raise ValueError(f"{self.url!r} is not a URL such as {DEFAULT_URL}")
        token = token or os.environ.get("GPRD_TOKEN")
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._local = threading.local()

    def __reduce__(self) -> tuple[Any, ...]:
        return Connection, (self.url, self.token, self.timeout)

    def close(self) -> None:
        """Closes this thread's connection. The next call opens another."""
        if kept := self._local.__dict__.pop("kept", None):
            kept.close()

    def _take(self) -> "_Kept":
        """An idle connection has nothing to read unless the daemon closed it."""
        kept: _Kept | None = self._local.__dict__.pop("kept", None)
        if kept and kept.process == os.getpid() and kept.is_open():
            return kept
        kind = http.client.HTTPSConnection if self._address.scheme == "https" else http.client.HTTPConnection
        return _Kept(kind(self._address.netloc, timeout=self.timeout))

    def call(self, method: str, path: str, body: Body | None = None, **headers: str) -> bytes:
        """The answer's bytes. An interruption closes the connection, which cancels the daemon's work."""
        body = body or Body()
        target = self._address.path.rstrip("/") + path + _query_string(body.query)
        kept = self._take()
        try:
            answer = kept.exchange(method, target, body, self._headers | headers)
            content = answer.read()
        except ConnectionRefusedError as error:
            raise ConnectionRefusedError(
                f"no gprd answers at {self.url}; start one, or set GPRD_URL"
            ) from error
        except BaseException:
            kept.close()
            raise
        self._local.kept = kept
        if answer.status >= http.HTTPStatus.BAD_REQUEST:
            raise _refusal(answer.status, content)
        return content

    def ask(self, method: str, path: str, body: Body | None = None, **headers: str) -> Any:
        return json.loads(self.call(method, path, body, **headers))


class _Kept:
    def __init__(self, connection: http.client.HTTPConnection) -> None:
        self.connection, self.process = connection, os.getpid()

    def is_open(self) -> bool:
        if not self.connection.sock:
            return False
        if not hasattr(select, "poll"):
            return not select.select([self.connection.sock], [], [], 0)[0]
        poll = select.poll()
        poll.register(self.connection.sock, select.POLLIN)
        return not poll.poll(0)

    def exchange(
        self, method: str, target: str, body: Body, headers: dict[str, str]
    ) -> http.client.HTTPResponse:
        if body.content is not None:
            headers["Content-Type"] = body.kind
        try:
            self.connection.request(method, target, body.content, headers)
        except (BrokenPipeError, ConnectionResetError):
            if not self.connection.sock:  # Otherwise the daemon refused the body early, and has said why.
                raise
        return self.connection.getresponse()

    def close(self) -> None:
        self.connection.close()

    __del__ = close


def _refusal(status: int, content: bytes) -> GprdError:
    try:
        return GprdError.of(json.loads(content)["error"], status)
    except (ValueError, KeyError, TypeError):  # A proxy's page, say.
        return GprdError(f"HTTP {status}: {content[:200].decode(errors='replace')}", status=status)
