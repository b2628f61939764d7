"""Compares learned Vecchia models with exact ones, and exact ones whose parameters Vecchia learned.

DIR holds NAME-train.csv.gz and NAME-test.csv.gz for pol, kin40k and satellite. The exact fits need a GPU.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bench.cases import nlpd, rmse
from bench.client import Array, Daemon, fit_request, from_npy, predict_request
from bench.groups.real import load
from bench.vecchia import start_daemon, stopwatch, vecchia_parser
from bench.vecchia_accuracy import distance, draw

ROWS, POINTS = 16385, 3000
Rows = tuple[Array, Array]


def split(x: Array, values: Array, noise: float) -> tuple[Rows, Rows]:
    """The test rows have no noise."""
    y = values[:ROWS] + np.random.default_rng(1).normal(0, noise, ROWS)
    return (x[:ROWS], y), (x[ROWS:], values[ROWS:])


def problems(folder: Path) -> Iterator[tuple[str, bool, Rows, Rows]]:
    """Each with whether its test rows have noise."""
    random = np.random.default_rng(0)
    x = random.random((ROWS + POINTS, 16))
    values = np.sin(3 * x).sum(axis=1)
    yield "sines of 16 inputs", False, *split(x, values / values.std(), 1)
    yield "a noisy map", False, *split(x[:, :2], draw(x[:, :2], "matern32", 0.3, random), 0.5)
    for name in ("pol", "kin40k"):
        test_x, test_y = load(folder, f"{name}-test")
        yield name, True, load(folder, f"{name}-train"), (test_x[:POINTS], test_y[:POINTS])
    x, y = load(folder, "satellite-train")
    rows, others = np.split(random.permutation(len(y))[: ROWS + POINTS], [ROWS])
    yield "satellite, a sample", True, (x[rows], y[rows]), (x[others], y[others])


def compare(daemon: Daemon, name: str, noisy: bool, train: Rows, test: Rows) -> None:
    answers: list[Array] = []

    def report(way: str, **fields: Any) -> dict[str, Any]:
        seconds, model = stopwatch(daemon.ask, fit_request("bench", *train, **fields))
        answers.append(from_npy(daemon.call(predict_request("bench", test[0]))))
        mean, variance = answers[-1].T
        density = nlpd(mean, variance + noisy * model["noise_variance"], test[1])
        print(
            f"| {name} | {way} | {seconds:.2f} | {model['log_marginal_likelihood']:.1f} "
            f"| {rmse(mean, test[1]):.4g} | {density:.3f} | {distance(answers[-1], answers[0]):.2f} |",
            flush=True,
        )
        return {field: model[field] for field in ("kernel", "noise_variance")}

    report("Vecchia at the exact parameters", solver="vecchia", **report("exact", solver="dense"))
    report("exact at Vecchia's parameters", solver="dense", **report("Vecchia", solver="vecchia"))


def main() -> None:
    parser = vecchia_parser("vecchia_learned", __doc__)
    parser.add_argument("folder", type=Path, metavar="DIR")
    arguments = parser.parse_args()
    with start_daemon(arguments) as daemon:
        print("| data | model | fit, s | log likelihood | RMSE | NLPD | from exact |\n" + "|---" * 7 + "|")
        for problem in problems(arguments.folder):
            compare(daemon, *problem)


if __name__ == "__main__":
    main()
