"""/suggest against Optuna's GPSampler and TPE and BoTorch's qLogNEI: regret, and time for a suggestion.

Run as python3 -m bench.suggest CACHE. The peers' runs are kept in that folder, and made only if missing.
Regret is that of the best feasible trial by its true value, so no method's choice of `best` counts.
"""

import argparse
import json
import math
import multiprocessing
import os
import statistics
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bench.client import Connection, Daemon, json_request
from bench.suggest_problems import PROBLEMS, TUNING, Point, Problem

# Given the trials so far, each with its "loss" and its limits "c0", "c1"..., a method gives the next point.
Method = Callable[[list[Point]], Point]
Job = tuple[str, str, int]

LEAST_REGRET = 1e-6
RANDOM_START = 10  # as Optuna's samplers have


def gprd(problem: Problem, seed: int, connection: Connection) -> Method:
    limits = {f"c{k}": {"max": 0} for k in range(len(problem.limits))}
    fields = {"space": problem.space, "minimize": "loss", "constraints": limits, "seed": seed}
    return lambda trials: dict(
        connection.ask(json_request("/suggest", trials=trials, **fields))["suggestions"][0]
    )


def optuna_sampler(problem: Problem, seed: int, name: str) -> Method:
    import optuna

    def distribution(dimension: Any) -> Any:
        if isinstance(dimension, list):
            return optuna.distributions.CategoricalDistribution(dimension)
        kinds = optuna.distributions
        kind = kinds.IntDistribution if dimension.get("integer") else kinds.FloatDistribution
        return kind(dimension["min"], dimension["max"], log=dimension.get("log", False))

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=getattr(optuna.samplers, name)(seed=seed))
    distributions = {key: distribution(dimension) for key, dimension in problem.space.items()}
    asked: list[Any] = []

    def ask(trials: list[Point]) -> Point:
        if trials:
            for k in range(len(problem.limits)):
                asked[-1].set_constraint(f"c{k}", trials[-1][f"c{k}"])
            study.tell(asked[-1], trials[-1]["loss"])
        asked.append(study.ask(distributions))
        return {key: asked[-1].params[key] for key in problem.space}

    return ask


def qlognei(problem: Problem, seed: int) -> Method:
    """As BoTorch's tutorials have it. It takes plain ranges without constraints."""
    import torch
    from botorch.acquisition.logei import qLogNoisyExpectedImprovement
    from botorch.fit import fit_gpytorch_mll
    from botorch.models import SingleTaskGP
    from botorch.optim import optimize_acqf
    from gpytorch.mlls import ExactMarginalLogLikelihood

    torch.manual_seed(seed)
    place = {"dtype": torch.double, "device": os.environ.get("BOTORCH_DEVICE", "cpu")}
    low, high = (np.array([ends[end] for ends in problem.space.values()]) for end in ("min", "max"))
    start = torch.quasirandom.SobolEngine(len(low), scramble=True, seed=seed).draw(RANDOM_START)
    bounds = torch.tensor([[0] * len(low), [1] * len(low)], **place)

    def ask(trials: list[Point]) -> Point:
        if len(trials) < RANDOM_START:
            unit = start[len(trials)]
        else:
            points = np.array([[trial[key] for key in problem.space] for trial in trials])
            x = torch.tensor((points - low) / (high - low), **place)
            model = SingleTaskGP(x, torch.tensor([[-trial["loss"]] for trial in trials], **place))
            fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
            worth = qLogNoisyExpectedImprovement(model, x)
            unit = optimize_acqf(worth, bounds, q=1, num_restarts=10, raw_samples=512)[0][0]
        return dict(zip(problem.space, (low + (high - low) * unit.cpu().numpy()).tolist(), strict=True))

    return ask


def suits_botorch(problem: Problem) -> bool:
    return not problem.limits and all(isinstance(d, dict) and len(d) == 2 for d in problem.space.values())


def optimise(problem: Problem, seed: int, method: Method) -> dict[str, float]:
    random, regret = np.random.default_rng(seed), math.inf
    trials: list[Point] = []
    seconds = []
    for _ in range(problem.trials):
        started = time.perf_counter()
        point = method(trials)
        seconds.append(time.perf_counter() - started)
        loss = problem.loss(point)
        limits = {f"c{k}": limit(point) for k, limit in enumerate(problem.limits)}
        if all(value <= 0 for value in limits.values()):
            regret = min(regret, loss - problem.least)
        trials.append(point | limits | {"loss": loss + problem.noise * random.normal()})
    return {"regret": max(regret, LEAST_REGRET), "seconds": statistics.median(seconds[RANDOM_START:])}


def cached(folder: Path, job: Job) -> Path:
    return folder / ("-".join(map(str, job)).replace(" ", "-") + ".json")


def run_peer(folder: Path, job: Job) -> None:
    peer, name, seed = job
    warnings.simplefilter("ignore")
    problem = PROBLEMS[name]
    method = qlognei(problem, seed) if peer == "qLogNEI" else optuna_sampler(problem, seed, peer)
    cached(folder, job).write_text(json.dumps(optimise(problem, seed, method)))


def run_peers(folder: Path, jobs: list[Job], workers: int) -> None:
    missing = [job for job in jobs if not cached(folder, job).exists()]
    if workers > 1:
        os.environ["OMP_NUM_THREADS"] = "1"
    if missing and workers > 0:
        with multiprocessing.Pool(workers) as pool:
            pool.starmap(run_peer, [(folder, job) for job in missing], chunksize=1)


def report(rows: Iterator[tuple[str, list[list[dict[str, float]]]]], peers: list[str]) -> None:
    """Each row has gprd's runs, then each peer's."""
    print("| problem | trials |", " | ".join(["gprd", *peers]), "|\n|---|--:|" + "--:|" * (1 + len(peers)))
    ratios: dict[tuple[str, str], list[float]] = {}
    for name, methods in rows:
        medians = [
            {key: statistics.median(run[key] for run in runs) for key in runs[0]} if runs else {}
            for runs in methods
        ]
        cells = [f"{m['regret']:.2g} in {1e3 * m['seconds']:.1f} ms" if m else "" for m in medians]
        print(f"| {name} | {PROBLEMS[name].trials} |", " | ".join(cells), "|", flush=True)
        for peer, theirs in zip(peers, medians[1:], strict=True):
            for key in theirs:
                ratios.setdefault((peer, key), []).append(medians[0][key] / theirs[key])
    for (peer, key), values in ratios.items():
        finite = [value for value in values if 0 < value < math.inf]
        print(f"{key} against {peer}: {statistics.geometric_mean(finite):.3f} over {len(finite)} problems")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--binary", type=Path, default=Path("build/gprd"))
    parser.add_argument("--device", default="auto")
    parser.add_argument("--problems", nargs="+", default=[name for name in PROBLEMS if name not in TUNING])
    parser.add_argument("--peers", nargs="*", default=["GPSampler", "TPESampler"], help="also qLogNEI")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--workers", type=int, default=1, help="for the peers; 0 uses the cache as it is")
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # Some trials stop the support vector solver early.
    names = list(PROBLEMS) if options.problems == ["all"] else options.problems
    seeds = range(options.seeds)
    options.cache.mkdir(parents=True, exist_ok=True)
    jobs = [(peer, name, seed) for seed in seeds for peer in options.peers for name in names]
    jobs = [job for job in jobs if job[0] != "qLogNEI" or suits_botorch(PROBLEMS[job[1]])]
    run_peers(options.cache, jobs, options.workers)

    def peer_runs(peer: str, name: str) -> list[dict[str, float]]:
        paths = [cached(options.cache, (peer, name, seed)) for seed in seeds]
        return [json.loads(path.read_text()) for path in paths if path.exists()]

    with Daemon(options.binary, ["--device", options.device]) as daemon:

        def row(name: str) -> tuple[str, list[list[dict[str, float]]]]:
            ours = [optimise(PROBLEMS[name], seed, gprd(PROBLEMS[name], seed, daemon)) for seed in seeds]
            return name, [ours, *(peer_runs(peer, name) for peer in options.peers)]

        report(map(row, names), options.peers)


if __name__ == "__main__":
    main()
