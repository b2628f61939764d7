"""What gprd is compared with. A peer is timed inside this process, with no HTTP or parsing to pay for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from bench.client import Array
from bench.workload import Work


@dataclass
class Task:
    """`run` is timed, and `read` turns its result into numbers to compare with gprd's."""

    name: str
    run: Callable[[], Any]
    read: Callable[[Any], Array] = np.asarray
    note: str = ""


class Peer(Protocol):
    def fit(self, work: Work) -> Task:
        """Gives the log marginal likelihood."""

    def gradient(self, work: Work) -> Task:
        """Gives its derivatives by the logarithms of the variance, the length scales and the noise."""

    def predict(self, work: Work, points: Array, what: str) -> Task:
        """`what` is "mean", "variance" (which gives both, as columns), "covariance" or "samples"."""

    def leave_one_out(self, work: Work) -> Task:
        """Gives the means."""

    def learn(self, x: Array, y: Array, points: Array, seconds: float) -> Task:
        """Gives the learned model's means at `points`. Stops after about `seconds` if it can."""

    def limits(self) -> list[tuple[Task, float]]:
        """Its library's best matrix product with its flops, and a pass over memory with its bytes."""

    def release(self) -> None:
        """Frees what it keeps on the device."""


SAMPLES = 16
