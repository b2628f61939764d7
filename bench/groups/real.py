"""Regression sets from the UCI repository, as NAME-train.csv.gz and NAME-test.csv.gz with the target last."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench.cases import nlpd, rmse
from bench.client import Array, fit_request, from_npy, predict_request
from bench.harness import Harness, check
from bench.report import Row


class Outside(NamedTuple):
    """Results to meet: RMSE within `slack` of theirs and, with no slack, a lower NLPD."""

    rmse: float
    nlpd: float
    standardised: bool = False  # in units of y's standard deviation
    slack: float = 0
    likelihood: float | None = None  # with the mean held at y's average
    goal: float | None = None  # milliseconds on an H100


# concrete and airfoil: scikit-learn's learned Matern 3/2 on scaled inputs, on the same rows.
# pol and kin40k: the exact GP of G. Pleiss's thesis, on other splits of the same size.
SETS = {
    "concrete": Outside(4.01, 2.80, slack=0.03, likelihood=-2895.83),
    "airfoil": Outside(1.37, 1.76, slack=0.03, likelihood=-2744.03),
    "pol": Outside(0.151, -0.180, standardised=True, goal=4000),
    "kin40k": Outside(0.099, -0.258, standardised=True, goal=8000),
}


def load(folder: Path, name: str) -> tuple[Array, Array]:
    table = np.loadtxt(folder / f"{name}.csv.gz", delimiter=",", skiprows=1)
    return table[:, :-1], table[:, -1]


def fixed_concrete(harness: Harness, row: Row, folder: Path) -> None:
    """Against scikit-learn's values for the same parameters."""
    kernel = {"type": "matern32", "variance": 400, "length_scale": [300, 300, 300, 60, 30, 300, 300, 60]}
    fit = fit_request("real", *load(folder, "concrete-train"), kernel=kernel, noise_variance=12, mean=0)
    likelihood = json.loads(harness.time_call(row, fit))["log_marginal_likelihood"]
    first = from_npy(harness.daemon.call(predict_request("real", load(folder, "concrete-test")[0][:1])))[0]
    check(row, [likelihood, *first], [[-2921.193109975, -15.017619806, 7.583804010]], 1e-8)
    row.note = f"likelihood {likelihood:.9f}, mean {first[0]:.9f}, variance {first[1]:.9f}"


def learned(harness: Harness, row: Row, folder: Path, name: str, kernel: str) -> None:
    (x, y), (test_x, test_y), outside = (
        load(folder, f"{name}-train"),
        load(folder, f"{name}-test"),
        SETS[name],
    )
    row.goal = outside.goal if harness.gpu and kernel != "auto" else None
    answer = json.loads(harness.time_call(row, fit_request("real", x, y, kernel=kernel)))
    mean, variance = from_npy(harness.daemon.call(predict_request("real", test_x, include_noise=True))).T
    unit = y.std() if outside.standardised else 1
    error = rmse(mean, test_y) / unit
    density = nlpd(mean, variance, test_y) - np.log(unit)
    row.note = f"RMSE {error:.4g} against {outside.rmse}, NLPD {density:.3f} against {outside.nlpd}"
    row.note += f"; {answer['method']}"
    if error > outside.rmse * (1 + outside.slack) or (not outside.slack and density > outside.nlpd):
        row.failure = "less accurate than the outside result"


def maximum_likelihood(harness: Harness, row: Row, folder: Path, name: str, expected: float) -> None:
    x, y = load(folder, f"{name}-train")
    fit = fit_request("real", x, y, mean=y.mean(), optimize={"objective": "ml"})
    likelihood = json.loads(harness.time_call(row, fit))["log_marginal_likelihood"]
    row.note = f"likelihood {likelihood:.2f} against {expected}"
    if likelihood < expected - 0.5:
        row.failure = "a lower likelihood than scikit-learn's"


def run(harness: Harness) -> None:
    folder = harness.options.data
    harness.case("concrete, fixed parameters", fixed_concrete, folder)
    for name, outside in SETS.items():
        if harness.gpu or not outside.goal or harness.options.only == name:
            for kernel in ("matern32", "auto"):
                harness.case(f"{name}, {kernel}", learned, folder, name, kernel)
        if outside.likelihood:
            harness.case(f"{name}, maximum likelihood", maximum_likelihood, folder, name, outside.likelihood)
