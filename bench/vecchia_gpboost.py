"""Times the Vecchia method beside GPBoost's on the CPU: learning a Matern 3/2 kernel, then predicting.

Both learn a length scale for each input, the noise and a constant mean by maximum likelihood. The data are a
draw from that model, and the errors are against its noise-free values. Needs the package gpboost.
"""

import time
from dataclasses import dataclass

import gpboost
import numpy as np

from bench.cases import rmse
from bench.client import Array, Daemon, fit_request, from_npy, predict_request
from bench.vecchia import start_daemon, stopwatch, vecchia_parser
from bench.vecchia_accuracy import draw

NOISE = 0.01


@dataclass
class Result:
    learning: float
    predicting: float
    likelihood: float
    mean: Array
    variance: Array


def run_gprd(daemon: Daemon, x: Array, y: Array, points: Array) -> Result:
    fit = fit_request("bench", x, y, method="vecchia", optimize={"objective": "ml"})
    learning, model = stopwatch(daemon.ask, fit)
    predicting, body = stopwatch(daemon.call, predict_request("bench", points))
    return Result(learning, predicting, model["log_marginal_likelihood"], *from_npy(body).T)


def run_gpboost(x: Array, y: Array, points: Array, neighbors: int, for_points: int) -> Result:
    start = time.perf_counter()
    model = gpboost.GPModel(
        gp_coords=x,
        cov_function="matern_ard",
        cov_fct_shape=1.5,
        gp_approx="vecchia",
        num_neighbors=neighbors,
    )
    model.fit(y=y, X=np.ones(len(y)))
    middle = time.perf_counter()
    model.set_prediction_data(num_neighbors_pred=for_points)
    out = model.predict(
        gp_coords_pred=points, X_pred=np.ones(len(points)), predict_var=True, predict_response=False
    )
    likelihood = -model.get_current_neg_log_likelihood()
    return Result(middle - start, time.perf_counter() - middle, likelihood, out["mu"], out["var"])


def report(name: str, result: Result, truth: Array) -> None:
    nlpd = np.mean(np.log(2 * np.pi * result.variance) + (truth - result.mean) ** 2 / result.variance) / 2
    print(
        f"| {name} | {result.learning:.2f} | {result.predicting:.2f} | {result.likelihood:.0f} "
        f"| {rmse(result.mean, truth):.5f} | {nlpd:.3f} |",
        flush=True,
    )


def main() -> None:
    parser = vecchia_parser("vecchia_gpboost", __doc__)
    parser.add_argument("--rows", type=int, default=20000)
    parser.add_argument("--points", type=int, default=10000)
    parser.add_argument("--length-scale", type=float, default=0.1)
    parser.set_defaults(flags="--device cpu")
    arguments = parser.parse_args()
    random = np.random.default_rng(0)
    both = random.random((arguments.rows + arguments.points, 2))
    x, points = np.split(both, [arguments.rows])
    clean, truth = np.split(draw(both, "matern32", arguments.length_scale, random), [arguments.rows])
    y = clean + random.normal(0, NOISE**0.5, len(x))
    with start_daemon(arguments) as daemon:
        run_gprd(daemon, x[:500], y[:500], points[:10])  # compiles
        print("| program | learn, s | predict, s | log likelihood | RMSE | NLPD |\n" + "|---" * 6 + "|")
        report("gprd, defaults", run_gprd(daemon, x, y, points), truth)
    for counts in ((20, 40), (40, 128)):
        name = f"GPBoost {gpboost.__version__}, {counts[0]} and {counts[1]} neighbours"
        report(name, run_gpboost(x, y, points, *counts), truth)


if __name__ == "__main__":
    main()
