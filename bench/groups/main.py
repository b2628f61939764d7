"""Fit, gradient, prediction and learning, at a few sizes."""

from collections.abc import Callable

from bench import cases
from bench.harness import Harness
from bench.report import Row
from bench.workload import Work

# Milliseconds on an H100, in the order of COLUMNS.
GPU_GOALS = {
    1024: (0.42, 1.1, 0.15, 0.45, 0.1, 58),
    4096: (1.8, 4.0, 0.20, 2.2, 0.1, 140),
    8192: (6.0, 15, 0.30, 5.5, 0.1, 490),
    16384: (28, 100, 0.60, 22, 0.1, 2000),
    32768: (230, 750, 1.7, 86, 0.1, 12000),
}
CPU_SIZES = (256, 1024, 4096)
CPU_SPEEDUPS = (5, 10, 2, 2, 2, 20)

COLUMNS: dict[str, Callable[[Harness, Row, Work], None]] = {
    "fit": cases.fit,
    "fit with gradient": cases.gradient,
    "predict 1": lambda harness, row, work: cases.predict(harness, row, work, 1),
    "predict 4096": lambda harness, row, work: cases.predict(harness, row, work, 4096),
    "predict 1, mean only": lambda harness, row, work: cases.predict(harness, row, work, 1, "mean"),
    "learn": cases.learn,
}


def cell(harness: Harness, row: Row, work: Work, column: int) -> None:
    if harness.gpu and work.n in GPU_GOALS:
        row.goal = GPU_GOALS[work.n][column]
    list(COLUMNS.values())[column](harness, row, work)
    if not harness.gpu and row.peer:
        row.goal = row.peer / CPU_SPEEDUPS[column]


def against_lapack(harness: Harness, row: Row, work: Work) -> None:
    from bench.peer_sklearn import cholesky

    row.floor = harness.floor(work.n**3 / 3)
    harness.time_call(row, work.fit())
    harness.time_peer(row, lambda _: cholesky(work))
    row.goal = row.peer


def run(harness: Harness) -> None:
    for n in harness.options.sizes or (GPU_GOALS if harness.gpu else CPU_SIZES):
        work = Work(n)
        for column, name in enumerate(COLUMNS):
            harness.case(f"{name}, n={n}", cell, work, column)
        if not harness.gpu and n >= 4096 and harness.options.peer != "none":
            harness.case(f"whole fit against dpotrf, n={n}", against_lapack, work)
        harness.release_peer()
