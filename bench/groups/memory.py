"""The device memory that a fit takes, and the largest exact fit."""

import time

from bench.cases import rmse
from bench.client import from_npy, predict_request
from bench.harness import Harness
from bench.report import Row
from bench.workload import NOISE, Work, truth

LARGEST = 120000
PEAK = "gprd_device_memory_peak_bytes"


def peak(harness: Harness, row: Row, work: Work) -> None:
    with harness.fresh_daemon() as daemon:
        daemon.call(work.fit())
        row.value, row.unit, row.goal, row.floor = daemon.metric(PEAK) / work.n**2, "bytes/n^2", 4.5, 4


def largest(harness: Harness, row: Row, work: Work) -> None:
    """No peer fits this, so the predictions are checked against the true function."""
    points = work.points(256)
    fit, predict = work.fit(), predict_request("bench", points)
    with harness.fresh_daemon() as daemon:
        start = time.perf_counter()
        daemon.call(fit)
        fitted = time.perf_counter()
        mean, variance = from_npy(daemon.call(predict)).T
        row.value, row.goal, row.floor = 1e3 * (fitted - start), 14000, harness.floor(work.n**3 / 3)
        error = rmse(mean, truth(points))
        row.note = (
            f"then {len(points)} predictions in {1e3 * (time.perf_counter() - fitted):.0f} ms, "
            f"error {error:.4f}; peak {daemon.metric(PEAK) / work.n**2:.2f} bytes/n^2"
        )
        if not (error < NOISE**0.5 and variance.min() > 0):
            row.failure = "the predictions are wrong"


def run(harness: Harness) -> None:
    for n in harness.options.sizes or [16384 if harness.gpu else 4096]:
        harness.case(f"peak memory of a fit, n={n}", peak, Work(n))
    if harness.gpu:
        harness.case(f"fit, n={LARGEST}", largest, Work(LARGEST))
