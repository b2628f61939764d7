"""The peer on a CPU: scikit-learn."""

import warnings
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.linalg import lapack
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from bench.client import Array
from bench.peer import SAMPLES, Task
from bench.workload import ALPHA, NOISE, PERIOD, PHASE_SCALE, VARIANCE, Work

NAME = "scikit-learn"


def unit_of(work: Work) -> Array:
    """Its rational quadratic has one length scale, so that kernel gets scaled inputs."""
    return work.scales if work.kernel == "rational_quadratic" else np.ones(work.d)


def kernel_of(work: Work) -> Any:
    """The periodic kernel is gprd's for one input only."""
    periodic = kernels.ExpSineSquared(PHASE_SCALE, PERIOD)
    linear = kernels.DotProduct(0, "fixed")
    shapes = {f"matern{twice}2": kernels.Matern(work.scales, nu=twice / 2) for twice in (1, 3, 5)}
    shapes |= {
        "rbf": kernels.RBF(work.scales),
        "rational_quadratic": kernels.RationalQuadratic(1, ALPHA),
        "periodic": periodic,
        "linear": linear,
        "sum": shapes["matern32"] + linear,
        "product": kernels.RBF(work.scales) * periodic,
    }
    return kernels.ConstantKernel(VARIANCE) * shapes[work.kernel]


def fit(work: Work) -> Any:
    return GaussianProcessRegressor(kernel_of(work), alpha=NOISE, optimizer=None).fit(
        work.x / unit_of(work), work.y
    )


fitted = lru_cache(maxsize=1)(fit)


def cholesky(work: Work) -> Task:
    """The factorisation alone, in SciPy's OpenBLAS."""
    matrix = np.asfortranarray(kernel_of(work)(work.x) + NOISE * np.eye(work.n))
    return Task("dpotrf alone", lambda: lapack.dpotrf(matrix, lower=True, clean=False)[0])


class SklearnPeer:
    def fit(self, work: Work) -> Task:
        return Task(NAME, lambda: fit(work), lambda model: np.asarray(model.log_marginal_likelihood_value_))

    def gradient(self, work: Work) -> Task:
        kernel = kernel_of(work) + kernels.WhiteKernel(NOISE)
        model = GaussianProcessRegressor(kernel, alpha=0, optimizer=None).fit(work.x, work.y)
        return Task(NAME, lambda: model.log_marginal_likelihood(kernel.theta, eval_gradient=True)[1])

    def predict(self, work: Work, points: Array, what: str) -> Task:
        model, scaled = fitted(work), points / unit_of(work)
        return {
            "mean": Task(NAME, lambda: model.predict(scaled)),
            "variance": Task(
                NAME,
                lambda: model.predict(scaled, return_std=True),
                lambda both: np.column_stack([both[0], both[1] ** 2]),
            ),
            "covariance": Task(NAME, lambda: model.predict(scaled, return_cov=True)[1]),
            "samples": Task(NAME, lambda: model.sample_y(scaled, SAMPLES)),
        }[what]

    def leave_one_out(self, work: Work) -> Task:
        model = fitted(work)

        def run() -> Any:
            inverse = lapack.dtrtri(model.L_, lower=True)[0]
            return work.y - model.alpha_ / np.einsum("ij,ij->j", inverse, inverse)

        return Task("SciPy", run)

    def learn(self, x: Array, y: Array, points: Array, seconds: float) -> Task:
        def run() -> Any:
            kernel = kernels.ConstantKernel() * kernels.Matern(np.ones(x.shape[1]), nu=1.5)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                return GaussianProcessRegressor(kernel + kernels.WhiteKernel(0.1), normalize_y=True).fit(x, y)

        return Task(NAME, run, lambda model: np.asarray(model.predict(points)))

    def limits(self) -> list[tuple[Task, float]]:
        square, tall = np.ones((2048, 2048)), np.ones((16384, 2048))
        return [
            (Task("dgemm", lambda: square @ square), 2 * len(square) ** 3),
            (Task("dgemv", lambda: tall @ square[0]), tall.nbytes),
        ]

    def release(self) -> None:
        fitted.cache_clear()
