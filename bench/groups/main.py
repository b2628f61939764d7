"""Fit, gradient, prediction and learning, at a few sizes."""

from collections.abc import Callable

from bench import cases
from bench.report import Row
from bench.session import Session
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

COLUMNS: dict[str, Callable[[Session, Row, Work], None]] = {
    "fit": cases.fit,
    "fit with gradient": cases.gradient,
    "predict 1": lambda session, row, work: cases.predict(session, row, work, 1),
    "predict 4096": lambda session, row, work: cases.predict(session, row, work, 4096),
    "predict 1, mean only": lambda session, row, work: cases.predict(session, row, work, 1, "mean"),
    "learn": cases.learn,
}


def cell(session: Session, row: Row, work: Work, column: int) -> None:
    if session.gpu and work.n in GPU_GOALS:
        row.goal = GPU_GOALS[work.n][column]
    list(COLUMNS.values())[column](session, row, work)
    if not session.gpu and row.peer:
        row.goal = row.peer / CPU_SPEEDUPS[column]


def against_lapack(session: Session, row: Row, work: Work) -> None:
    from bench.peer_sklearn import cholesky

    row.floor = session.floor(work.n**3 / 3)
    session.time_call(row, work.fit())
    session.time_peer(row, lambda _: cholesky(work))
    row.goal = row.peer


def run(session: Session) -> None:
    for n in session.options.sizes or (GPU_GOALS if session.gpu else CPU_SIZES):
        work = Work(n)
        for column, name in enumerate(COLUMNS):
            session.case(f"{name}, n={n}", cell, work, column)
        if not session.gpu and n >= 4096 and session.options.peer != "none":
            session.case(f"whole fit against dpotrf, n={n}", against_lapack, work)
        session.release_peer()
