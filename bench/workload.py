"""The synthetic problem that every group times."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bench.client import Array, fit_request

VARIANCE = 1.5
NOISE = 0.01
ALPHA = 0.8
PERIOD = 0.4
PHASE_SCALE = 1.2

# "sum" is matern32 + linear. "product" is rbf x periodic.
KERNELS = (
    "matern12",
    "matern32",
    "matern52",
    "rbf",
    "rational_quadratic",
    "periodic",
    "linear",
    "sum",
    "product",
)


def truth(x: Array) -> Array:
    a, b, c, d = (x[:, j % x.shape[1]] for j in range(4))
    return np.asarray(np.sin(6 * a) + np.cos(4 * b * c) + d**2)


@dataclass(frozen=True)
class Work:
    """n noisy values of a smooth function of d uniform inputs, and a kernel with given parameters."""

    n: int
    d: int = 8
    kernel: str = "matern32"

    @cached_property
    def x(self) -> Array:
        return np.random.default_rng(0).random((self.n, self.d))

    @cached_property
    def y(self) -> Array:
        return truth(self.x) + np.random.default_rng(1).normal(0, NOISE**0.5, self.n)

    @cached_property
    def scales(self) -> Array:
        return np.asarray(np.linspace(0.5, 1.2, self.d) * (self.d / 8) ** 0.5)

    def points(self, m: int) -> Array:
        return np.random.default_rng(2).random((m, self.d))

    def leaf(self, kind: str, variance: float = VARIANCE) -> dict[str, object]:
        more: dict[str, dict[str, object]] = {
            "linear": {},
            "periodic": {"length_scale": PHASE_SCALE, "period": PERIOD},
            "rational_quadratic": {"length_scale": self.scales.tolist(), "alpha": ALPHA},
        }
        return {"type": kind, "variance": variance, **more.get(kind, {"length_scale": self.scales.tolist()})}

    def fields(self) -> dict[str, object]:
        """The fields of a fit that learns nothing."""
        terms = {
            "sum": [self.leaf("matern32"), self.leaf("linear")],
            "product": [self.leaf("rbf"), self.leaf("periodic", 1)],
        }.get(self.kernel)
        kernel = {"type": self.kernel, "terms": terms} if terms else self.leaf(self.kernel)
        return {"kernel": kernel, "noise_variance": NOISE, "mean": 0, "method": "exact"}

    def fit(self, model: str = "bench", **fields: object) -> bytes:
        return fit_request(model, self.x, self.y, **self.fields() | fields)
