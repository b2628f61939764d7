"""A simulator and a map: the automatic model beside the plain one and scikit-learn's Matern-5/2.

Run as python3 -m bench.tabular_cases [MEUSE.csv], where the file has the columns x, y and zinc.
"""

import argparse
import os
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import qmc
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from bench.client import Array, Daemon, fit_request, from_npy, predict_request

BOREHOLE_LOW = [0.05, 100, 63070, 990, 63.1, 700, 1120, 9855]
BOREHOLE_HIGH = [0.15, 50000, 115600, 1110, 116, 820, 1680, 12045]
RUNS, DESIGNS, FOLDS = 80, 5, 10

# From training inputs, targets and test inputs to the mean and the ends of a 95% interval.
Method = Callable[[Array, Array, Array], Array]


def gprd(daemon: Daemon, kernel: str, x: Array, y: Array, new: Array) -> Array:
    daemon.call(fit_request("case", x, y, kernel=kernel))
    return from_npy(daemon.call(predict_request("case", new, include_noise=True, interval=0.95)))[
        :, [0, 2, 3]
    ]


def sklearn(x: Array, y: Array, new: Array, logs: bool = False) -> Array:
    centre, spread = x.mean(axis=0), x.std(axis=0)
    kernel = kernels.ConstantKernel() * kernels.Matern(np.ones(x.shape[1]), nu=2.5)
    model = GaussianProcessRegressor(kernel + kernels.WhiteKernel(0.01, (1e-10, 1)), normalize_y=True)
    with warnings.catch_warnings(action="ignore"):
        model.fit((x - centre) / spread, np.log(y) if logs else y)
    mean, sd = model.predict((new - centre) / spread, return_std=True)
    answer = np.column_stack([mean + logs * sd**2 / 2, mean - 1.96 * sd, mean + 1.96 * sd])
    return np.exp(answer) if logs else answer


def borehole(x: Array) -> Array:
    well, reach, upper, upper_head, lower, lower_head, length, conductivity = x.T
    ratio = np.log(reach / well)
    resistance = 1 + 2 * length * upper / (ratio * well**2 * conductivity) + upper / lower
    return np.asarray(2 * np.pi * upper * (upper_head - lower_head) / (ratio * resistance))


def borehole_answers(method: Method) -> tuple[Array, Array]:
    answers, truths = [], []
    for seed in range(DESIGNS):
        cube = qmc.LatinHypercube(len(BOREHOLE_LOW), seed=seed)
        x, new = (qmc.scale(cube.random(n), BOREHOLE_LOW, BOREHOLE_HIGH) for n in (RUNS, 1000))
        answers.append(method(x, borehole(x), new))
        truths.append(borehole(new))
    return np.concatenate(answers), np.concatenate(truths)


def meuse_answers(path: Path, method: Method) -> tuple[Array, Array]:
    table = np.genfromtxt(path, delimiter=",", names=True)
    x, y = np.column_stack([table["x"], table["y"]]), table["zinc"]
    folds = np.random.default_rng(0).permutation(len(y)) % FOLDS
    answers = np.empty((len(y), 3))
    for out in (folds == k for k in range(FOLDS)):
        answers[out] = method(x[~out], y[~out], x[out])
    return answers, y


def report(case: str, name: str, answers: Array, y: Array) -> None:
    mean, lower, upper = answers.T
    outside = np.maximum(lower - y, 0) + np.maximum(y - upper, 0)
    error, interval = np.sqrt(np.mean((mean - y) ** 2)), np.mean(upper - lower + 40 * outside)
    print(f"| {case} | {name} | {error:.3g} | {interval:.3g} | {np.mean(outside == 0):.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meuse", nargs="?", type=Path)
    parser.add_argument("--binary", type=Path, default=Path(os.environ.get("GPRD_BINARY", "build/gprd")))
    options = parser.parse_args()
    print("| case | model | RMSE | interval score | coverage |\n|---|---|--:|--:|--:|")
    with Daemon(options.binary) as daemon:
        methods: dict[str, Method] = {
            "automatic": partial(gprd, daemon, "auto"),
            "plain": partial(gprd, daemon, "matern32"),
            "scikit-learn": sklearn,
            "scikit-learn on logs": partial(sklearn, logs=True),
        }
        for name, method in methods.items():
            report("borehole", name, *borehole_answers(method))
        for name, method in methods.items() if options.meuse else ():
            report("Meuse zinc", name, *meuse_answers(options.meuse, method))


if __name__ == "__main__":
    main()
