"""Problems to optimise, each with its space, its budget of trials and its least value."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bench.client import Array

Point = dict[str, Any]


@dataclass(frozen=True)
class Problem:
    space: dict[str, Any]
    loss: Callable[[Point], float]
    least: float
    trials: int
    noise: float = 0.0  # a standard deviation
    limits: list[Callable[[Point], float]] = field(default_factory=list)  # feasible where all are at most 0


def on_array(function: Callable[[Array], Any]) -> Callable[[Point], float]:
    return lambda point: float(function(np.array(list(point.values()), dtype=float)))


def box(
    function: Callable[[Array], Any], ranges: list[tuple[float, float]], least: float, trials: int
) -> Problem:
    space = {f"x{j}": {"min": low, "max": high} for j, (low, high) in enumerate(ranges)}
    return Problem(space, on_array(function), least, trials)


def branin(x: Array) -> Any:
    valley = x[1] - 5.1 * (x[0] / math.pi) ** 2 / 4 + 5 * x[0] / math.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x[0]) + 10


HARTMANN = {
    3: (
        [[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]],
        [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]],
    ),
    6: (
        [
            [10, 3, 17, 3.5, 1.7, 8],
            [0.05, 10, 17, 0.1, 8, 14],
            [3, 3.5, 1.7, 10, 17, 8],
            [17, 8, 0.05, 10, 0.1, 14],
        ],
        [
            [1312, 1696, 5569, 124, 8283, 5886],
            [2329, 4135, 8307, 3736, 1004, 9991],
            [2348, 1451, 3522, 2883, 3047, 6650],
            [4047, 8828, 8732, 5743, 1091, 381],
        ],
    ),
}


def hartmann(x: Array) -> Any:
    widths, centres = map(np.array, HARTMANN[len(x)])
    return -np.dot([1, 1.2, 3, 3.2], np.exp(-(widths * (x - centres / 1e4) ** 2).sum(axis=1)))


def ackley(x: Array) -> Any:
    """With its minimum moved away from the middle, where a search may start."""
    x = x - 14 * np.sin(1 + 2 * np.arange(len(x)))
    return 20 + math.e - 20 * np.exp(-0.2 * np.sqrt(np.mean(x**2))) - np.exp(np.mean(np.cos(2 * np.pi * x)))


def rosenbrock(x: Array) -> Any:
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def levy(x: Array) -> Any:
    w = 1 + (x - 1) / 4
    inner = np.sum((w[:-1] - 1) ** 2 * (1 + 10 * np.sin(np.pi * w[:-1] + 1) ** 2))
    return np.sin(np.pi * w[0]) ** 2 + inner + (w[-1] - 1) ** 2 * (1 + np.sin(2 * np.pi * w[-1]) ** 2)


def camel(x: Array) -> Any:
    a, b = x
    return (4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + 4 * (b**2 - 1) * b**2


def network(point: Point) -> float:
    """Made up to resemble a network's loss: the best rate depends on the optimiser and on the depth."""
    rate, cost = {"sgd": (-1.5, 0.15), "adam": (-3.0, 0.0), "rmsprop": (-3.5, 0.08)}[point["optimiser"]]
    miss = math.log10(point["rate"]) - rate + 0.1 * (point["layers"] - 5)
    cost += {"relu": 0.04, "tanh": 0.2, "gelu": 0.0, "elu": 0.1}[point["activation"]]
    cost += 0.02 * (point["layers"] - 5) ** 2 + 0.05 * math.log2(point["width"] / 96) ** 2
    return float(cost + math.log1p(miss**2) + (point["dropout"] - 0.2) ** 2)


def mixed_branin(point: Point) -> float:
    scale, shift = {"a": (1.5, 2.0), "b": (1.0, 0.0), "c": (0.7, 5.0)}[point["kind"]]
    return float(scale * branin(np.array([point["x"], point["y"]])) + shift + 0.3 * abs(point["steps"] - 13))


@functools.cache
def diabetes() -> tuple[Array, Array]:
    from sklearn.datasets import load_diabetes

    x, y = load_diabetes(return_X_y=True)
    return x / x.std(axis=0), (y - y.mean()) / y.std()


def support_vectors(point: Point) -> float:
    """The held-out squared error of support vector regression, on scikit-learn's diabetes data."""
    from sklearn.svm import SVR

    x, y = diabetes()
    return float(np.mean((SVR(**point, max_iter=5000).fit(x[:200], y[:200]).predict(x[200:]) - y[200:]) ** 2))


PLAIN = {
    "branin": box(branin, [(-5, 10), (0, 15)], 0.39788735772973816, 30),
    "hartmann3": box(hartmann, [(0, 1)] * 3, -3.862779787332663, 40),
    "hartmann6": box(hartmann, [(0, 1)] * 6, -3.322368011415515, 60),
    "ackley5": box(ackley, [(-32.768, 32.768)] * 5, 0, 60),
    "ackley20": box(ackley, [(-32.768, 32.768)] * 20, 0, 100),
    "rosenbrock4": box(rosenbrock, [(-2.048, 2.048)] * 4, 0, 60),
    "levy8": box(levy, [(-10, 10)] * 8, 0, 60),
    "camel": box(camel, [(-3, 3), (-2, 2)], -1.0316284534898774, 40),
}
NOISES = {
    "branin": 1.0,
    "hartmann3": 0.1,
    "hartmann6": 0.1,
    "ackley5": 0.5,
    "ackley20": 0.2,
    "rosenbrock4": 5.0,
}

PROBLEMS = {
    **PLAIN,
    **{f"{name} noisy": replace(PLAIN[name], noise=noise) for name, noise in NOISES.items()},
    "gramacy constrained": replace(
        box(np.sum, [(0, 1)] * 2, 0.599788, 40),
        limits=[
            on_array(lambda x: 1.5 - x[0] - 2 * x[1] - 0.5 * np.sin(2 * np.pi * (x[0] ** 2 - 2 * x[1]))),
            on_array(lambda x: x @ x - 1.5),
        ],
    ),
    "gardner constrained": replace(
        box(lambda x: np.sin(x[0]) + x[1], [(0, 6)] * 2, math.asin(0.95) - 1, 40),
        limits=[on_array(lambda x: np.sin(x[0]) * np.sin(x[1]) + 0.95)],
    ),
    "network mixed": Problem(
        {
            "rate": {"min": 1e-6, "max": 1, "log": True},
            "layers": {"min": 1, "max": 12, "integer": True},
            "width": {"min": 8, "max": 1024, "log": True, "integer": True},
            "dropout": {"min": 0, "max": 0.8},
            "optimiser": ["sgd", "adam", "rmsprop"],
            "activation": ["relu", "tanh", "gelu", "elu"],
        },
        network,
        0,
        50,
    ),
    "branin mixed": Problem(
        {
            "x": {"min": -5, "max": 10},
            "y": {"min": 0, "max": 15},
            "steps": {"min": 0, "max": 20, "integer": True},
            "kind": ["a", "b", "c"],
        },
        mixed_branin,
        PLAIN["branin"].least,
        50,
    ),
    "support vectors": Problem(
        {
            "C": {"min": 1e-2, "max": 1e3, "log": True},
            "gamma": {"min": 1e-4, "max": 10, "log": True},
            "epsilon": {"min": 1e-3, "max": 2, "log": True},
        },
        support_vectors,
        0.45,  # below anything found
        40,
    ),
}

# The method was tuned on these, with seeds from 1000.
TUNING = ["branin", "hartmann6", "ackley5", "levy8", "hartmann3 noisy", "rosenbrock4 noisy", "ackley20 noisy"]
TUNING += ["gramacy constrained", "network mixed"]
