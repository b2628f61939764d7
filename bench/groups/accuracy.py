"""How the default learning does on small data sets, beside gprd's own maximum likelihood."""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np

from bench.cases import nlpd, rmse
from bench.client import Array, fit_request, from_npy, predict_request
from bench.harness import Harness
from bench.report import Row
from bench.workload import truth

SIZES = (5, 12, 30, 80, 200)
NOISES = (0, 0.1, 0.4)  # standard deviations, where the function's is 1
REPEATS = 4
HELD_OUT = 200
HOPELESS_NLPD = 5


def branin(x: Array) -> Array:
    a, b = 15 * x[:, 0] - 5, 15 * x[:, 1]
    return (b - 5.1 / (2 * np.pi) ** 2 * a**2 + 5 / np.pi * a - 6) ** 2 + (10 - 1.25 / np.pi) * np.cos(a)


def friedman(x: Array) -> Array:
    a, b, c, d, e = x.T[:5]
    return np.asarray(10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e)


# Each with its number of inputs, some of which it may ignore.
FUNCTIONS: list[tuple[int, Callable[[Array], Array]]] = [
    (1, lambda x: (6 * x[:, 0] - 2) ** 2 * np.sin(12 * x[:, 0] - 4)),
    (1, lambda x: np.sin(30 * x[:, 0]) / (1 + 3 * x[:, 0])),
    (1, lambda x: np.sign(x[:, 0] - 0.4)),
    (2, branin),
    (2, lambda x: np.sin(8 * x[:, 0])),
    (4, lambda x: np.exp(x @ np.array([2, 1, 0.5, 0.1]))),
    (5, friedman),
    (8, truth),
    (20, lambda x: np.sin(x.sum(axis=1) / 1.5)),
    (30, friedman),
]


def problems() -> Iterator[tuple[int, Array, Array]]:
    rng = np.random.default_rng(7)
    for n, noise, (d, function), _ in product(SIZES, NOISES, FUNCTIONS, range(REPEATS)):
        x = rng.random((n + HELD_OUT, d))
        y = function(x)
        yield n, x, y / y.std() + rng.normal(0, noise, len(y))


def score(harness: Harness, objective: str) -> tuple[float, str]:
    """The percentage of hopeless fits, and the other scores in words."""
    scores = []
    for n, x, y in problems():
        fit = harness.daemon.ask(fit_request("small", x[:n], y[:n], optimize={"objective": objective}))
        mean, variance = from_npy(harness.daemon.call(predict_request("small", x[n:], include_noise=True))).T
        covered = np.mean((y[n:] - mean) ** 2 < 1.96**2 * variance)
        hopeless = nlpd(mean, variance, y[n:]) > HOPELESS_NLPD
        scores.append((hopeless, covered, np.log(rmse(mean, y[n:])), fit["optimization"]["evaluations"]))
    share, coverage, log_error, evaluations = np.mean(scores, axis=0)
    words = (
        f"{objective}: coverage {coverage:.2f}, RMSE {np.exp(log_error):.3f}, {evaluations:.0f} evaluations"
    )
    return 100 * share, words


def small_fits(harness: Harness, row: Row) -> None:
    (row.value, ours), (row.peer, theirs) = score(harness, "map"), score(harness, "ml")
    row.unit, row.peer_name, row.note = "%", "gprd's ml", f"{ours}; {theirs}"


def search_against_plain(harness: Harness, row: Row) -> None:
    """Geometric means of the ratio of the RMSEs: of all the fits, and of the worst function and size."""
    ratios = []
    for n, x, y in problems():
        errors = []
        for kernel in ("auto", "matern32"):
            harness.daemon.call(fit_request("small", x[:n], y[:n], kernel=kernel))
            errors.append(rmse(from_npy(harness.daemon.call(predict_request("small", x[n:])))[:, 0], y[n:]))
        ratios.append(np.log(errors[0] / errors[1]))
    logs = np.reshape(ratios, (len(SIZES), len(NOISES), len(FUNCTIONS), REPEATS))
    by_noise = ", ".join(f"{value:.3f}" for value in np.exp(logs.mean(axis=(0, 2, 3))))
    row.value, row.unit, row.goal = np.exp(logs.mean()), "ratio", 1
    row.note = (
        f"by noise {by_noise}; worst function {np.exp(logs.mean(axis=(0, 1, 3)).max()):.3f}, "
        f"worst size {np.exp(logs.mean(axis=(1, 2, 3)).max()):.3f}, worst fit {np.exp(logs.max()):.2f}"
    )


def run(harness: Harness) -> None:
    count = len(SIZES) * len(NOISES) * len(FUNCTIONS) * REPEATS
    harness.case(f"{count} small fits: NLPD above {HOPELESS_NLPD}", small_fits)
    harness.case(f"{count} small fits: RMSE of the search over the plain model's", search_against_plain)
