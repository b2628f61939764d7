"""The peers on a GPU: PyTorch on cuSOLVER, GPyTorch with Cholesky, and BoTorch.

Their data is on the device before the clock starts, and their results stay there.
"""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from bench.client import Array
from bench.peer import SAMPLES, Task
from bench.workload import ALPHA, NOISE, PERIOD, PHASE_SCALE, VARIANCE, Work


def to_array(tensor: Any) -> Array:
    return np.asarray(tensor.detach().cpu().numpy())


def correlation(kind: str, a: Any, b: Any, scales: Any) -> Any:
    if kind == "sum":
        return correlation("matern32", a, b, scales) + correlation("linear", a, b, scales)
    if kind == "product":
        return correlation("rbf", a, b, scales) * correlation("periodic", a, b, scales)
    if kind == "linear":
        return a @ b.T
    if kind == "periodic":
        sines = torch.sin((a[:, None] - b[None]) * (math.pi / PERIOD))
        return sines.square_().sum(-1).mul_(-2 / PHASE_SCALE**2).exp_()
    r = torch.cdist(a / scales, b / scales)
    if a is b:
        r.fill_diagonal_(0)
    if kind == "rbf":
        return r.square_().mul_(-0.5).exp_()
    if kind == "rational_quadratic":
        return r.square_().div_(2 * ALPHA).add_(1).pow_(-ALPHA)
    if kind == "matern12":
        return r.neg_().exp_()
    r.mul_(math.sqrt(3 if kind == "matern32" else 5))
    return (1 + r if kind == "matern32" else 1 + r + r * r / 3).mul_(r.neg_().exp_())


class Exact:
    """A plain exact GP."""

    def __init__(self, work: Work, put: Callable[[Array], Any]) -> None:
        self.kind = work.kernel
        self.x, self.y, self.scales = put(work.x), put(work.y), put(work.scales)

    def covariance(self, a: Any, b: Any) -> Any:
        return correlation(self.kind, a, b, self.scales).mul_(VARIANCE)

    def fit(self) -> Any:
        matrix = self.covariance(self.x, self.x)
        matrix.diagonal().add_(NOISE)
        self.factor = torch.linalg.cholesky_ex(matrix).L
        self.weights = torch.cholesky_solve(self.y[:, None], self.factor)[:, 0]
        constant = len(self.y) / 2 * math.log(2 * math.pi)
        return -self.y @ self.weights / 2 - self.factor.diagonal().log().sum() - constant

    def predict(self, points: Any, what: str) -> Any:
        cross = self.covariance(self.x, points)
        mean = self.weights @ cross
        if what == "mean":
            return mean
        whitened = torch.linalg.solve_triangular(self.factor, cross, upper=False)
        if what == "variance":
            prior = float(self.kind != "linear")
            if self.kind in ("linear", "sum"):
                prior += points.square().sum(1)
            return torch.stack([mean, VARIANCE * prior - whitened.square_().sum(0)], 1)
        covariance = self.covariance(points, points) - whitened.T @ whitened
        if what == "covariance":
            return covariance
        normals = torch.randn(len(points), SAMPLES, dtype=points.dtype, device=points.device)
        return mean[:, None] + torch.linalg.cholesky_ex(covariance).L @ normals

    def leave_one_out(self) -> Any:
        return self.y - self.weights / torch.cholesky_inverse(self.factor).diagonal()


def matern(d: int) -> Any:
    from gpytorch.kernels import MaternKernel, ScaleKernel

    return ScaleKernel(MaternKernel(nu=1.5, ard_num_dims=d))


class TorchPeer:
    def __init__(self, device: str) -> None:
        self.device = torch.device(device)
        self.models: dict[Work, Exact] = {}

    def put(self, array: Array) -> Any:
        return torch.tensor(array, dtype=torch.float64, device=self.device)

    def task(self, name: str, work: Callable[[], Any], read: Callable[[Any], Array] = to_array) -> Task:
        def run() -> Any:
            result = work()
            if self.device.type == "cuda":
                torch.cuda.synchronize(self.device)
            return result

        return Task(name, run, read)

    def fitted(self, work: Work) -> Exact:
        if work not in self.models:
            model = Exact(work, self.put)
            model.fit()
            self.models = {work: model}
        return self.models[work]

    def fit(self, work: Work) -> Task:
        return self.task("PyTorch", Exact(work, self.put).fit)

    def predict(self, work: Work, points: Array, what: str) -> Task:
        model, placed = self.fitted(work), self.put(points)
        return self.task("PyTorch", lambda: model.predict(placed, what))

    def leave_one_out(self, work: Work) -> Task:
        return self.task("PyTorch", self.fitted(work).leave_one_out)

    def gradient(self, work: Work) -> Task:
        import gpytorch

        x, y = self.put(work.x), self.put(work.y)
        kernel, likelihood = matern(work.d).to(x), gpytorch.likelihoods.GaussianLikelihood().to(x)
        kernel.outputscale = self.put(np.array(VARIANCE))
        kernel.base_kernel.lengthscale = self.put(work.scales)
        likelihood.noise = self.put(np.array([NOISE]))
        raw = [kernel.raw_outputscale, kernel.base_kernel.raw_lengthscale, likelihood.raw_noise]
        values = [kernel.outputscale, kernel.base_kernel.lengthscale, likelihood.noise]

        def run() -> Any:
            with gpytorch.settings.fast_computations(False, False, False):
                prior = gpytorch.distributions.MultivariateNormal(torch.zeros_like(y), kernel(x))
                return torch.autograd.grad(likelihood(prior).log_prob(y), raw)

        def by_logarithms(by_raw: Any) -> Array:
            """Each value is a softplus of its raw parameter."""
            parts = zip(by_raw, values, raw, strict=True)
            return to_array(torch.cat([(g * value / r.sigmoid()).flatten() for g, value, r in parts]))

        return self.task("GPyTorch", run, by_logarithms)

    def learn(self, x: Array, y: Array, points: Array, seconds: float) -> Task:
        from botorch.models import SingleTaskGP
        from botorch.optim.core import OptimizationStatus
        from botorch.optim.fit import fit_gpytorch_mll_scipy
        from gpytorch.mlls import ExactMarginalLogLikelihood

        inputs, targets = self.put(x), self.put(y[:, None])

        def run() -> Any:
            with warnings.catch_warnings(action="ignore"):
                model = SingleTaskGP(inputs, targets, covar_module=matern(x.shape[1]))
                objective = ExactMarginalLogLikelihood(model.likelihood, model)
                result = fit_gpytorch_mll_scipy(objective, timeout_sec=seconds)
            if result.status == OptimizationStatus.STOPPED:
                task.note = "peer stopped unfinished"
            return model

        def means(model: Any) -> Array:
            with torch.no_grad(), warnings.catch_warnings(action="ignore"):
                return to_array(model.posterior(self.put(points)).mean[:, 0])

        task = self.task("BoTorch", run, means)
        return task

    def limits(self) -> list[tuple[Task, float]]:
        """The numbers are random, since a card draws less power for zeros."""
        edge = 8192 if self.device.type == "cuda" else 2048
        tall = torch.randn(4 * edge, edge, dtype=torch.float64, device=self.device)
        return [
            (self.task("dgemm", lambda: tall[:edge] @ tall[-edge:]), 2 * edge**3),
            (self.task("a sum", tall.sum), tall.nbytes),
        ]

    def release(self) -> None:
        self.models = {}
        if self.device.type == "cuda":
            torch.cuda.empty_cache()
