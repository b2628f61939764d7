"""Times what else the Vecchia method does: learning an exact model, many outputs, samples and appends."""

import re
from pathlib import Path

import numpy as np

from bench.client import NPY, Array, Daemon, fit_request, predict_request, request, to_npy
from bench.vecchia import start_daemon, stopwatch, vecchia_parser
from bench.workload import NOISE, Work

OUTPUT_ROWS, EXACT_ROWS, MANY_INPUTS = 20000, 16000, 16
KERNEL = {"type": "matern32", "variance": 1, "length_scale": 0.1}


def fit(daemon: Daemon, work: Work, outputs: int = 1, **fields: object) -> float:
    y = work.y[:, None] + np.random.default_rng(0).normal(0, 0.1, (work.n, outputs))
    fields |= {"model": "bench", "persist": False, "method": "vecchia", "y": list(range(2, 2 + outputs))}
    body = request("/fit", to_npy(work.x, y), NPY, {"kernel": "matern32", **fields})
    return stopwatch(daemon.ask, body)[0]


def peak_mebibytes(daemon: Daemon) -> float:
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{daemon.process.pid}/status").read_text())
    return int(found[1]) / 1024 if found else float("nan")


def time_appends(daemon: Daemon, x: Array, y: Array) -> None:
    one = predict_request("bench", x)
    append = request("/models/bench/append", to_npy(x / 2, y), NPY)
    times = [[stopwatch(daemon.call, call)[0] for call in (append, one)] for _ in range(9)]
    print("  append a row: {:.1f} ms; then predict: {:.1f} ms".format(*1e3 * np.median(times, axis=0)))


def measure(daemon: Daemon, rows: int, side: int) -> None:
    work = Work(rows, 2)
    seconds = fit(daemon, work, kernel=KERNEL, noise_variance=NOISE)
    daemon.call(predict_request("bench", work.points(1)))
    print(f"{rows:,} rows: fit {seconds:.2f} s; peak memory {peak_mebibytes(daemon):.0f} MiB")
    line = np.linspace(work.x.min(), work.x.max(), side)
    grid = np.stack(np.meshgrid(line, line), axis=-1).reshape(-1, 2)
    for samples in (1, 10):
        seconds = stopwatch(daemon.call, predict_request("bench", grid, samples=samples))[0]
        print(f"  {samples} samples of {len(grid):,} cells: {seconds:.2f} s", flush=True)
    time_appends(daemon, work.x[:1], work.y[:1])


def sines(rows: int) -> tuple[Array, Array]:
    random = np.random.default_rng(0)
    x = random.random((rows, MANY_INPUTS))
    values = np.sin(3 * x).sum(axis=1)
    return x, values + random.normal(0, values.std(), rows)


def measure_many_inputs(daemon: Daemon, rows: int) -> None:
    x, y = sines(rows)
    kernel = {"type": "matern32", "variance": 10, "length_scale": 3}
    body = fit_request("bench", x, y, method="vecchia", kernel=kernel, noise_variance=1.5)
    seconds = stopwatch(daemon.call, body)[0]
    first = stopwatch(daemon.call, predict_request("bench", x[:1]))[0]
    print(
        f"{rows:,} rows of {MANY_INPUTS} inputs: fit {seconds:.2f} s; first prediction {first:.2f} s", end=""
    )
    print(f"; peak memory {peak_mebibytes(daemon):.0f} MiB")
    time_appends(daemon, x[:1], y[:1])


def main() -> None:
    parser = vecchia_parser("vecchia_features", __doc__)
    parser.add_argument("rows", type=int, nargs="*", default=[10**5, 10**6])
    parser.add_argument("--side", type=int, default=1000, help="of the grid (default: %(default)s)")
    arguments = parser.parse_args()
    with start_daemon(arguments) as daemon:
        for outputs in (20, 1):  # compiles
            fit(daemon, Work(1000, 2), outputs)
        for kernel in ("matern32", "auto"):
            body = fit_request("bench", *sines(EXACT_ROWS), kernel=kernel)
            seconds = min(stopwatch(daemon.ask, body)[0] for _ in range(2))
            print(f"{EXACT_ROWS:,} rows of {MANY_INPUTS} inputs, {kernel}: {seconds:.2f} s", flush=True)
        for outputs in (1, 10, 100, 300):
            seconds = fit(daemon, Work(OUTPUT_ROWS, 2), outputs)
            print(f"{outputs} outputs of {OUTPUT_ROWS:,} rows, learned: {seconds:.2f} s", flush=True)
    for rows in arguments.rows:
        with start_daemon(arguments) as daemon:
            fit(daemon, Work(1000, 2), 20, kernel=KERNEL, noise_variance=NOISE)  # compiles
            measure(daemon, rows, arguments.side)
        with start_daemon(arguments) as daemon:
            measure_many_inputs(daemon, rows)


if __name__ == "__main__":
    main()
