"""Starts the daemon and calls it with prebuilt requests on a raw keep-alive socket.

An HTTP library would cost more than the shortest round trips being timed.
"""

import io
import json
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

NPY = "application/x-npy"
CSV = "text/csv"
JSON = "application/json"


class DaemonError(Exception):
    """The daemon did not start, or refused a request."""


def request(
    path: str,
    body: bytes | None = None,
    kind: str = JSON,
    fields: Mapping[str, object] | None = None,
    headers: Mapping[str, object] | None = None,
    method: str | None = None,
) -> bytes:
    """The bytes of a request whose body and answer have the type `kind`, with `fields` in the query."""
    query = "&".join(
        f"{name}={quote(value if isinstance(value, str) else json.dumps(value, separators=(',', ':')))}"
        for name, value in (fields or {}).items()
    )
    lines = {"Host": "127.0.0.1", **(headers or {})}
    if body is not None:
        lines |= {"Content-Type": kind, "Content-Length": len(body)}
    if path == "/predict":
        lines["Accept"] = kind
    head = f"{method or ('GET' if body is None else 'POST')} {path}{'?' * bool(query)}{query} HTTP/1.1\r\n"
    head += "".join(f"{name}: {value}\r\n" for name, value in lines.items())
    return head.encode() + b"\r\n" + (body or b"")


def to_npy(*columns: Array) -> bytes:
    out = io.BytesIO()
    np.save(out, np.column_stack(columns))
    return out.getvalue()


def from_npy(body: bytes) -> Array:
    return np.asarray(np.load(io.BytesIO(body)), dtype=np.float64)


def json_request(path: str, **fields: object) -> bytes:
    plain = {name: v.tolist() if isinstance(v, np.ndarray) else v for name, v in fields.items()}
    return request(path, json.dumps(plain, separators=(",", ":")).encode())


def fit_request(model: str, x: Array, y: Array, **fields: object) -> bytes:
    """A fit of one Matern-3/2 unless the fields say otherwise; kernel="auto" searches."""
    return request(
        "/fit", to_npy(x, y), NPY, {"model": model, "persist": False, "kernel": "matern32", **fields}
    )


def predict_request(model: str, x: Array, **fields: object) -> bytes:
    return request("/predict", to_npy(x), NPY, {"model": model, **fields})


class Connection:
    LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)

    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.head = b""  # of the latest answer

    def close(self) -> None:
        self.socket.close()

    def receive(self, size: int, flags: int = 0) -> bytes:
        if chunk := self.socket.recv(size, flags):
            return chunk
        raise DaemonError("the daemon closed the connection")

    def call(self, prebuilt: bytes) -> bytes:
        self.socket.sendall(prebuilt)
        return self.answer()

    def answer(self) -> bytes:
        """The body of the next answer, which must be a success."""
        received = self.receive(16384)
        while b"\r\n\r\n" not in received:
            received += self.receive(16384)
        self.head, _, body = received.partition(b"\r\n\r\n")
        length = self.LENGTH.search(self.head)
        while length and (missing := int(length[1]) - len(body)) > 0:
            body += self.receive(missing, socket.MSG_WAITALL)
        if not self.head.startswith(b"HTTP/1.1 2"):
            raise DaemonError(f"{self.head[9:12].decode()} {body[:400].decode(errors='replace')}")
        return body

    def ask(self, prebuilt: bytes) -> Any:
        return json.loads(self.call(prebuilt))


class Daemon(Connection):
    """A daemon on a free loopback port with its own state directory, and one connection to it."""

    def __init__(self, binary: Path, flags: Sequence[str] = ()) -> None:
        self.directory = tempfile.TemporaryDirectory(prefix="gprd-bench-")
        self.state = Path(self.directory.name, "state")
        self.command = [str(binary), "--listen", "127.0.0.1:0", "--state-dir", str(self.state)]
        self.command += ["--idle-timeout", "3600", *flags]  # The connection idles while a peer runs.
        self.start()

    def start(self) -> None:
        log = Path(self.directory.name, "log")
        with log.open("wb") as out:
            self.process = subprocess.Popen(self.command, stdout=out, stderr=out)
        deadline = time.monotonic() + 300
        while not (ready := re.search(r"listening on http://[\d.]+:(\d+)\D", log.read_text())):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.process.kill()
                raise DaemonError(f"the daemon did not start: {log.read_text()[-600:]}")
            time.sleep(0.002)
        self.port = int(ready[1])
        super().__init__(self.port)

    def stop(self) -> None:
        self.close()
        self.process.terminate()
        try:
            self.process.wait(40)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def metric(self, name: str) -> float:
        found = re.search(rf"^{name} (\S+)$", self.call(request("/metrics")).decode(), re.MULTILINE)
        if not found:
            raise DaemonError(f"/metrics has no {name}")
        return float(found[1])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self.directory.cleanup()
