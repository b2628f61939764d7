"""Measures how far the Vecchia method is from the exact one, on draws from the model itself.

Errors of the mean are root mean squares over random points, in exact posterior standard deviations. Beside
gprd's is that of plain kriging from each point's nearest rows.
"""

import numpy as np
from numpy.typing import NDArray

from bench.cases import rmse
from bench.client import Array, Daemon, fit_request, from_npy, predict_request
from bench.vecchia import start_daemon, vecchia_parser

# Kernel, inputs, length scale and noise variance. The inputs are uniform in a unit cube; the variance is 1.
CASES = [
    ("matern32", 2, 0.1, 0.01),
    ("matern32", 2, 0.3, 0.01),
    ("matern32", 2, 1.0, 0.01),
    ("matern32", 2, 1.0, 0.3),
    ("matern12", 2, 0.5, 0.1),
    ("matern52", 2, 0.3, 0.01),
    ("rbf", 2, 0.2, 0.01),
    ("matern32", 1, 0.3, 0.01),
    ("matern32", 3, 0.5, 0.01),
    ("matern32", 8, 1.0, 0.01),
    ("matern32", 26, 2.0, 0.01),
]
PLAIN = 256
POINTS = 300


def draw(x: Array, kind: str, scale: float, random: np.random.Generator) -> Array:
    """By random Fourier features: a Matern kernel's spectrum is Student's t, and an RBF's is normal."""
    count = 2000
    frequencies = random.standard_normal((count, x.shape[1])) / scale
    if freedom := {"matern12": 1, "matern32": 3, "matern52": 5}.get(kind):
        frequencies /= np.sqrt(random.chisquare(freedom, (count, 1)) / freedom)
    phases, weights = random.uniform(0, 2 * np.pi, count), random.normal(0, (2 / count) ** 0.5, count)
    parts = np.array_split(x, len(x) // 1000 + 1)
    return np.concatenate([np.cos(part @ frequencies.T + phases) @ weights for part in parts])


def distance(answer: Array, exact: Array) -> float:
    """Both have columns of means and variances."""
    return float(np.sqrt(np.mean((answer[:, 0] - exact[:, 0]) ** 2 / exact[:, 1])))


def measure(daemon: Daemon, n: int, kind: str, d: int, scale: float, noise: float) -> str:
    random = np.random.default_rng(0)
    x, points = random.random((n, d)), random.random((POINTS, d))
    values = draw(np.vstack([x, points]), kind, scale, random)
    y, truth = values[:n] + random.normal(0, noise**0.5, n), values[n:]
    fields = {
        "kernel": {"type": kind, "variance": 1, "length_scale": scale},
        "noise_variance": noise,
        "mean": 0,
    }

    def krige(method: str, rows: slice | NDArray[np.intp], at: Array) -> tuple[float, Array]:
        model = daemon.ask(fit_request("bench", x[rows], y[rows], method=method, **fields))
        return model["log_marginal_likelihood"], from_npy(daemon.call(predict_request("bench", at)))

    (likelihood, exact), (approximate, ours) = (krige(way, slice(n), points) for way in ("exact", "vecchia"))
    nearest = [np.argpartition(np.square(x - point).sum(axis=1), PLAIN)[:PLAIN] for point in points]
    plain = np.vstack(
        [krige("exact", rows, point[None])[1] for rows, point in zip(nearest, points, strict=True)]
    )
    return (
        f"| {kind} | {d} | {scale:g} | {noise:g} | {n:,} | {distance(plain, exact):.2f} "
        f"| {distance(ours, exact):.2f} | {rmse(ours[:, 0], truth) / rmse(exact[:, 0], truth):.2f} "
        f"| {np.sqrt(ours[:, 1] / exact[:, 1]).mean():.2f} | {(likelihood - approximate) / n:.4f} |"
    )


def main() -> None:
    parser = vecchia_parser("vecchia_accuracy", __doc__)
    parser.add_argument("rows", type=int, nargs="*", default=[8000])
    arguments = parser.parse_args()
    with start_daemon(arguments) as daemon:
        print(
            f"| kernel | inputs | length scale | noise | rows | nearest {PLAIN} | gprd | ratio of RMSE "
            "| ratio of sd | log likelihood lost a row |\n" + "|---" * 10 + "|"
        )
        for case in CASES:
            for n in arguments.rows:
                print(measure(daemon, n, *case), flush=True)


if __name__ == "__main__":
    main()
