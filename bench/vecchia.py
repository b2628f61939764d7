"""Times the Vecchia method on noisy values of a smooth function, and checks it against that function."""

import argparse
import shlex
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from bench.cases import rmse
from bench.client import Daemon, fit_request, from_npy, predict_request, request
from bench.workload import NOISE, Work, truth

T = TypeVar("T")


def vecchia_parser(module: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"python3 -m bench.{module}", description=description)
    parser.add_argument("--binary", type=Path, default=Path("build/gprd"), help="default: %(default)s")
    parser.add_argument("--flags", default="", help="for the daemon, as in --flags='--device gpu'")
    return parser


def start_daemon(arguments: argparse.Namespace) -> Daemon:
    daemon = Daemon(arguments.binary.resolve(), shlex.split(arguments.flags))
    print(daemon.ask(request("/health"))["device"]["name"], end="\n\n")
    return daemon


def stopwatch(call: Callable[[bytes], T], prebuilt: bytes) -> tuple[float, T]:
    start = time.perf_counter()
    result = call(prebuilt)
    return time.perf_counter() - start, result


def measure(daemon: Daemon, work: Work, count: int) -> Iterator[str]:
    """The cells of one row of the table."""
    points = work.points(count)
    predict, single = predict_request("bench", points), predict_request("bench", points[:1])
    seconds, model = stopwatch(daemon.ask, fit_request("bench", work.x, work.y, method="vecchia"))
    yield f"{work.n:,} | {seconds:.2f} | {model['optimization']['evaluations']}"
    seconds, body = stopwatch(daemon.call, predict)
    yield f"{rmse(from_npy(body)[:, 0], truth(points)):.4f} | {seconds:.2f}"
    yield f"{stopwatch(daemon.call, predict)[0]:.2f}"
    yield f"{1e3 * min(stopwatch(daemon.call, single)[0] for _ in range(5)):.1f}"
    # With scales this short few rows are averaged, and predictions have the most sets to factor.
    rough = {"type": "matern32", "variance": 1, "length_scale": 10 * work.n ** (-1 / work.d)}
    fit = fit_request("bench", work.x, work.y, method="vecchia", kernel=rough, noise_variance=NOISE)
    for call in (fit, predict):
        yield f"{stopwatch(daemon.call, call)[0]:.2f}"


def main() -> None:
    parser = vecchia_parser("vecchia", __doc__)
    parser.add_argument("rows", type=int, nargs="*", default=[10**5, 10**6])
    parser.add_argument("--inputs", type=int, default=2)
    parser.add_argument("--points", type=int, default=10**6, help="to predict at (default: %(default)s)")
    arguments = parser.parse_args()
    with start_daemon(arguments) as daemon:
        list(measure(daemon, Work(2000, arguments.inputs), 100))  # compiles
        print(
            "| rows | learn, s | evaluations | RMSE | first predictions, s | again, s "
            "| one point, ms | rough: fixed fit, s | rough: predictions, s |\n" + "|---" * 9 + "|"
        )
        for n in arguments.rows:
            for cells in measure(daemon, Work(n, arguments.inputs), arguments.points):
                print("|", cells, end=" ", flush=True)
            print("|")


if __name__ == "__main__":
    main()
