"""Land-surface temperatures under cloud: the case study of Heaton et al. (2019), by Vecchia and exactly.

The kernel is chosen by BIC on the training rows. The test rows are read only after that, for the chosen one.
Run as python3 -m bench.satellite DIR, where DIR holds satellite-train.csv.gz and satellite-test.csv.gz.
"""

import math
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np

from bench.client import Array, Daemon, fit_request, from_npy, predict_request
from bench.groups.real import load
from bench.vecchia import start_daemon, stopwatch, vecchia_parser

Fields = dict[str, Any]


def summed(*types: str) -> Fields:
    return {"type": "sum", "terms": [{"type": kind} for kind in types]}


KERNELS: dict[str, object] = {
    "matern12": "matern12",
    "matern32": "matern32",
    "matern32 + matern12": summed("matern32", "matern12"),
    "matern32 + matern32": summed("matern32", "matern32"),
    "matern32 + matern32 + matern32": summed("matern32", "matern32", "matern32"),
}
MEANS = ("constant", "linear")


def count_numbers(value: object) -> int:
    if isinstance(value, dict):
        return count_numbers(list(value.values()))
    return sum(map(count_numbers, value)) if isinstance(value, list) else isinstance(value, int | float)


def choose(daemon: Daemon, x: Array, y: Array, names: list[str]) -> Fields:
    print("| kernel | mean | log likelihood | BIC | seconds |\n|---|---|---|---|---|")
    candidates = []
    for name in names:
        kernel = KERNELS[name]
        daemon.call(fit_request("satellite", x[:300], y[:300], kernel=kernel, method="vecchia"))  # compiles
        for mean in MEANS:
            fields = {"kernel": kernel, "mean": mean, "method": "vecchia"}
            seconds, model = stopwatch(daemon.ask, fit_request("satellite", x, y, **fields))
            count = count_numbers([model["kernel"], model["noise_variance"], model["mean_coefficients"]])
            likelihood = model["log_marginal_likelihood"]
            criterion = count * math.log(len(y)) - 2 * likelihood
            print(f"| {name} | {mean} | {likelihood:.1f} | {criterion:.1f} | {seconds:.2f} |", flush=True)
            candidates.append((criterion, fields))
    return min(candidates, key=lambda candidate: candidate[0])[1]


def report(daemon: Daemon, name: str, fit: bytes, x: Array, y: Array) -> Fields:
    fit_seconds, model = stopwatch(daemon.ask, fit)
    seconds, body = stopwatch(daemon.call, predict_request("satellite", x, include_noise=True))
    mean, variance = from_npy(body).T
    normal, sd = NormalDist(), np.sqrt(variance)
    z = (y - mean) / sd
    cdf, pdf = np.vectorize(normal.cdf)(z), np.vectorize(normal.pdf)(z)
    crps = np.mean(sd * (z * (2 * cdf - 1) + 2 * pdf - 1 / math.sqrt(math.pi)))
    print(
        f"| {name} | {np.sqrt(np.mean((y - mean) ** 2)):.3f} | {crps:.3f} | "
        f"{np.mean(np.abs(z) < normal.inv_cdf(0.975)):.3f} | {fit_seconds:.2f} | {seconds:.2f} |",
        flush=True,
    )
    return dict(model)


def main() -> None:
    parser = vecchia_parser("satellite", __doc__)
    parser.add_argument("data", type=Path, metavar="DIR")
    parser.add_argument("--exact", action="store_true", help="also fit exactly, which takes 45 GB")
    parser.add_argument("--kernel", action="append", choices=KERNELS, help="a candidate (default: all)")
    arguments = parser.parse_args()
    x, y = load(arguments.data, "satellite-train")
    with start_daemon(arguments) as daemon:
        fields = choose(daemon, x, y, arguments.kernel or list(KERNELS))
        test = load(arguments.data, "satellite-test")
        print("\n| method | RMSE | CRPS | 95% coverage | fit, s | predict, s |\n|---|---|---|---|---|---|")
        model = report(daemon, "vecchia, learned", fit_request("satellite", x, y, **fields), *test)
        learned = {name: model[name] for name in ("kernel", "noise_variance", "mean")}
        if arguments.exact:
            fit = fit_request("satellite", x, y, method="exact", **learned)
            exact = report(daemon, "exact, the same parameters", fit, *test)
            print(f"\nexact log likelihood {exact['log_marginal_likelihood']:.1f}")
        print(learned)


if __name__ == "__main__":
    main()
