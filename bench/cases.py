"""Measurements that several groups make. Each fills in a row."""

import json

import numpy as np

from bench.client import Array, Daemon, fit_request, from_npy, predict_request
from bench.harness import Harness, check
from bench.report import Row
from bench.workload import Work, truth

# Past these sizes a peer runs out of memory, or for minutes: (on a CPU, on a GPU).
GRADIENT_PEER_ROWS = (4096, 16384)
LEARNING_PEER_ROWS = (1024, 8192)


def fit(harness: Harness, row: Row, work: Work, daemon: Daemon | None = None) -> None:
    row.floor = harness.floor(work.n**2 * (work.n / 3 + work.d), sent=work.x.nbytes)
    answer = json.loads(harness.time_call(row, work.fit(), daemon))
    check(row, answer["log_marginal_likelihood"], harness.time_peer(row, lambda peer: peer.fit(work)))


def gradient(harness: Harness, row: Row, work: Work, daemon: Daemon | None = None) -> None:
    row.floor = harness.floor(work.n**3, sent=work.x.nbytes)
    answer = json.loads(harness.time_call(row, work.fit(gradient=True), daemon))
    if work.n <= GRADIENT_PEER_ROWS[harness.gpu] and work.kernel == "matern32":
        by = answer["log_marginal_likelihood_gradient"]
        ours = [by["kernel"]["variance"], *by["kernel"]["length_scale"], by["noise_variance"]]
        check(row, ours, harness.time_peer(row, lambda peer: peer.gradient(work)), 1e-6)


def predict(
    harness: Harness, row: Row, work: Work, m: int, what: str = "variance", daemon: Daemon | None = None
) -> None:
    variance = what == "variance"
    row.floor = harness.floor(work.n**2 * m, 4 * work.n**2, 8 * m * work.d) if variance else None
    points = work.points(m)
    (daemon or harness.daemon).call(work.fit())
    ours = from_npy(harness.time_call(row, predict_request("bench", points, variance=variance), daemon))
    check(row, ours, harness.time_peer(row, lambda peer: peer.predict(work, points, what)), 1e-6)


def rmse(predicted: Array, actual: Array) -> float:
    return float(np.sqrt(np.mean((predicted - actual) ** 2)))


def nlpd(mean: Array, variance: Array, actual: Array) -> float:
    """The mean negative log predictive density."""
    return float(np.mean(np.log(2 * np.pi * variance) + (actual - mean) ** 2 / variance) / 2)


def learn(harness: Harness, row: Row, work: Work) -> None:
    """The programs' objectives differ, so they are compared by their error against the true function."""
    answer = json.loads(harness.time_call(row, fit_request("bench", work.x, work.y, method="exact")))
    points = work.points(1000)
    means = from_npy(harness.daemon.call(predict_request("bench", points, variance=False)))
    error = rmse(means.ravel(), truth(points))
    note = f"{answer['optimization']['evaluations']} evaluations; error {error:.4f}"
    if work.n <= LEARNING_PEER_ROWS[harness.gpu]:
        cap = harness.options.peer_seconds
        theirs = harness.time_peer(row, lambda peer: peer.learn(work.x, work.y, points, cap))
        if theirs is not None:
            note += f", the peer's {rmse(theirs, truth(points)):.4f}"
            if error > 1.15 * rmse(theirs, truth(points)):
                row.failure = "less accurate than the peer"
    row.note = "; ".join(filter(None, [note, row.note]))
