"""One run of the benchmark: the daemon, its peer, the clock and the rows so far."""

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from bench import report
from bench.client import Array, Daemon, request
from bench.loopback import Loopback
from bench.peer import Peer, Task
from bench.report import Row

T = TypeVar("T")

HEATING_SECONDS = 1


@dataclass
class Options:
    binary: Path
    flags: list[str]
    peer: str
    torch_device: str | None
    peer_seconds: float
    seconds: float
    sizes: list[int] | None
    only: str
    data: Path | None


class Harness:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.rows: list[Row] = []
        self.running: Daemon | None = None
        health = self.daemon.ask(request("/health"))
        self.gpu = health["device"]["type"] == "gpu"
        self.device = f"{health['device']['name']}, {health['device']['tile_path']} path"

    @property
    def daemon(self) -> Daemon:
        """The daemon that cases share."""
        if not self.running:
            self.running = Daemon(self.options.binary, self.options.flags)
        return self.running

    def stop_daemon(self) -> None:
        if self.running:
            self.running.__exit__()
        self.running = None

    def fresh_daemon(self, *flags: str) -> Daemon:
        """Another daemon, which has the device's memory to itself."""
        self.stop_daemon()
        self.release_peer()
        return Daemon(self.options.binary, [*self.options.flags, *flags])

    @cached_property
    def peer(self) -> Peer:
        """Imported on first use, since each peer's libraries are optional."""
        if self.options.peer == "torch" or (self.options.peer == "auto" and self.gpu):
            from bench.peer_torch import TorchPeer

            return TorchPeer(self.options.torch_device or ("cuda" if self.gpu else "cpu"))
        from bench.peer_sklearn import SklearnPeer

        return SklearnPeer()

    def release_peer(self) -> None:
        if "peer" in vars(self):
            self.peer.release()

    def timed(self, action: Callable[[], T], before: Callable[[], object] = lambda: None) -> tuple[float, T]:
        """The median milliseconds of `action` after a first call to warm up, and its result.

        A call of seconds is its own warm-up, and is timed once.
        """
        times: list[float] = []
        while len(times) < 2 or (len(times) < 4 and sum(times) < 1) or sum(times[1:]) < self.options.seconds:
            before()
            start = time.perf_counter()
            result = action()
            times.append(time.perf_counter() - start)
            if times[0] > 5 or len(times) > 2000:
                break
        return 1e3 * statistics.median(times[1:] or times), result

    def time_call(self, row: Row, prebuilt: bytes, daemon: Daemon | None = None) -> bytes:
        call = (daemon or self.daemon).call
        row.value, body = self.timed(lambda: call(prebuilt))
        return body

    def time_peer(self, row: Row, make: Callable[[Peer], Task]) -> Array | None:
        """Times the peer for this row and returns its answer. The peer's failure is only a note."""
        if self.options.peer == "none":
            return None
        try:
            task = make(self.peer)
            row.peer, result = self.timed(task.run)
            row.peer_name = ", ".join(filter(None, [task.name, task.note]))
            return task.read(result)
        except Exception as error:
            row.note = f"peer failed: {type(error).__name__}: {' '.join(str(error).split())[:80]}"
            return None
        finally:
            time.sleep(0 if self.gpu else 0.2)  # BLAS threads spin for a while after their work.

    def wants(self, case: str) -> bool:
        return self.options.only in case

    def case(self, name: str, measure: Callable[..., None], *arguments: object, **keywords: object) -> None:
        """Has measure(harness, row, ...) fill in a row."""
        if self.wants(name):
            with self.row(name) as row:
                measure(self, row, *arguments, **keywords)

    @contextmanager
    def row(self, name: str) -> Iterator[Row]:
        """Prints the row when it is complete. An error fails this row alone."""
        row = Row(name)
        try:
            yield row
        except Exception as error:
            row.failure = f"{type(error).__name__}: {error}"
            self.stop_daemon()
        self.rows.append(row)
        print(report.line(report.cells(row)), flush=True)

    @cached_property
    def limits(self) -> tuple[float, float]:
        """Flops and bytes a second of the peer's library, measured now. A GPU is first given time to heat."""
        tasks = self.peer.limits()
        if self.gpu:
            deadline = time.perf_counter() + HEATING_SECONDS
            while time.perf_counter() < deadline:
                tasks[0][0].run()
        product, stream = (1e3 * amount / self.timed(task.run)[0] for task, amount in tasks)
        time.sleep(0.2)
        print(f"limits: {product / 1e9:,.0f} GFLOP/s and {stream / 1e9:,.0f} GB/s", flush=True)
        return product, stream

    def floor(self, flops: float = 0, traffic: float = 0, sent: int = 0) -> float | None:
        """The milliseconds that this arithmetic, or these bytes of memory, must take, after those `sent`."""
        if self.options.peer == "none":
            return None
        with Loopback(sent) as loopback:
            sending = self.timed(loopback.round_trip)[0]
        return sending + 1e3 * max(flops / self.limits[0], traffic / self.limits[1])


def check(row: Row, ours: ArrayLike, theirs: ArrayLike | None, tolerance: float = 1e-7) -> None:
    """Fails the row unless the answers agree, relative to the largest number of each column."""
    if theirs is None:
        return
    expected = np.atleast_1d(theirs)
    gap = np.max(np.abs(np.reshape(ours, expected.shape) - expected) / np.abs(expected).max(axis=0))
    if not gap <= tolerance:
        row.failure = f"the answers differ by {gap:.1e}"
