"""Time and peak memory for a body of 10 MB and of 100 MB in each format: python -m bench.tables

Each body is the points of a means-only prediction from a five-row model, so reading it is most of the work.
Each runs in a fresh daemon, whose peak resident size is compared with what it was after a warm-up.
The last lines compare a million rows of five numbers with as many of five labels.
"""

import re
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from bench.client import (
    CSV,
    JSON,
    NPY,
    Array,
    Daemon,
    DaemonError,
    fit_request,
    predict_request,
    request,
    to_npy,
)

INPUTS = 8
BLOCK = np.random.default_rng(0).uniform(size=(500, INPUTS))
FIELDS = {"model": "bench", "variance": False}


def lines(points: Array) -> list[str]:
    return [",".join(map(repr, row)) for row in points.tolist()]


BODIES: dict[str, tuple[str, Callable[[int], bytes]]] = {
    "CSV": (CSV, lambda blocks: ("\n".join(lines(BLOCK) * blocks) + "\n").encode()),
    "JSON": (JSON, lambda blocks: ('{"x":[[' + "],[".join(lines(BLOCK) * blocks) + "]]}").encode()),
    ".npy": (NPY, lambda blocks: to_npy(np.tile(BLOCK, (blocks, 1)))),
}


def peak_bytes(daemon: Daemon) -> int:
    status = Path(f"/proc/{daemon.process.pid}/status").read_text()
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0])


def measure(kind: str, body: bytes) -> tuple[float, int]:
    prebuilt = request("/predict", body, kind, FIELDS).replace(
        f"Accept: {kind}".encode(), f"Accept: {NPY}".encode(), 1
    )
    with Daemon(Path("build/gprd")) as daemon:
        daemon.call(
            fit_request(
                "bench", BLOCK[:5], BLOCK[:5, 0], kernel={"variance": 1, "length_scale": 1}, noise_variance=1
            )
        )
        daemon.call(predict_request("bench", np.tile(BLOCK, (20, 1)), variance=False))
        Path(f"/proc/{daemon.process.pid}/clear_refs").write_text("5")  # Forgets the compiler's peak.
        before, seconds = peak_bytes(daemon), []
        for _ in range(5):
            start = time.perf_counter()
            daemon.call(prebuilt)
            seconds.append(time.perf_counter() - start)
        return min(seconds), peak_bytes(daemon) - before


def measure_labels(cells: list[list[str]]) -> float:
    """Seconds to read a million such rows for a fit, which is then refused for a field read after them."""
    rows = "".join(",".join(row) + ",1.5\n" for row in cells)
    body = ("a,b,c,d,e,y\n" + rows * (10**6 // len(cells))).encode()
    prebuilt = request("/fit", body, CSV, {"kernel": "none"})
    with Daemon(Path("build/gprd")) as daemon:
        seconds = []
        for _ in range(5):
            start = time.perf_counter()
            try:
                daemon.call(prebuilt)
            except DaemonError as refusal:
                if "unknown_value" not in str(refusal):
                    raise
            seconds.append(time.perf_counter() - start)
        return min(seconds)


def compare_labels() -> None:
    draws = np.random.default_rng(0).uniform(size=(20_000, 5))
    levels = (draws * [3, 7, 20, 100, 1000]).astype(int)
    for name, cells in {
        "numbers": np.char.mod("%.5f", draws),
        "labels": np.char.mod("kind%03d", levels),
    }.items():
        print(f"a million rows of {name}: {measure_labels(cells.tolist()) * 1e3:.0f} ms")


def main() -> None:
    for name, (kind, make) in BODIES.items():
        for size in (10**7, 10**8):
            body = make(round(size / len(make(1))))
            seconds, memory = measure(kind, body)
            print(f"{name:5}{len(body) / 1e6:4.0f} MB: {seconds * 1e3:5.0f} ms, {memory / 1e6:4.0f} MB peak")
    compare_labels()


if __name__ == "__main__":
    main()
