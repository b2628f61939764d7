"""Rewrites sklearn_cases.json, the requests and scikit-learn's answers that test_sklearn.c replays.

Run it from the project's root, with numpy and scikit-learn installed.
"""

import json
from datetime import date, datetime
from pathlib import Path

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import (
    RBF,
    DotProduct,
    ExpSineSquared,
    Matern,
    RationalQuadratic,
    WhiteKernel,
)
from sklearn.gaussian_process.kernels import ConstantKernel as Constant
from sklearn.preprocessing import PolynomialFeatures

EARTH_RADIUS = 6371.0088
UNUSED = 1e30  # a length scale that stands for leaving an input out

rng = np.random.default_rng(0)
X = rng.random((24, 2)).round(3)
Y = (3 + np.sin(6 * X[:, 0]) + X[:, 1] ** 2 + rng.normal(0, 0.1, len(X))).round(3)
POINTS = np.array([[0.2, 0.9], [0.25, 0.8], [1.3, -0.2]])
MATERN = {"type": "matern32", "variance": 1.7, "length_scale": [0.4, 1.1]}
THEIR_MATERN = Constant(1.7) * Matern([0.4, 1.1], nu=1.5)

steps = []


def step(name, path, body, expected, tolerance=1e-9, **more):
    steps.append(
        {"name": name, "path": path, "body": body, "expected": expected, "tolerance": tolerance, **more}
    )


def fit(name, expected, x=X, y=Y, tolerance=1e-9, **fields):
    step(name, "/fit", {"model": "m", "persist": False, "x": x, "y": y, **fields}, expected, tolerance)


def predict(name, expected, x=POINTS, tolerance=1e-9, **fields):
    step(name, "/predict", {"model": "m", "x": x, **fields}, expected, tolerance)


def regressor(kernel, noise, x=X, y=Y):
    return GaussianProcessRegressor(kernel, alpha=noise, optimizer=None).fit(x, y)


def moments(model, points=POINTS, mean=0):
    means, deviations = model.predict(points, return_std=True)
    return {"mean": means + mean, "variance": deviations**2}


def likelihood(model):
    return {"log_marginal_likelihood": model.log_marginal_likelihood_value_}


def whole_posterior():
    model = regressor(THEIR_MATERN, 0.02, y=Y - 3)
    noisy = regressor(THEIR_MATERN + WhiteKernel(0.02), 0, y=Y - 3)
    by = noisy.log_marginal_likelihood(noisy.kernel_.theta, eval_gradient=True)[1]
    gradient = {"kernel": {"variance": by[0], "length_scale": by[1:3]}, "noise_variance": by[3]}
    expected = likelihood(model) | {"log_marginal_likelihood_gradient": gradient}
    fit("known mean", expected, kernel=MATERN, noise_variance=0.02, mean=3, gradient=True)
    covariance = model.predict(POINTS, return_cov=True)[1]
    predict("covariance", moments(model, mean=3) | {"covariance": covariance}, covariance=True)

    observed = moments(noisy, mean=3)
    half = 1.6448536269514722 * observed["variance"] ** 0.5
    interval = {"lower": observed["mean"] - half, "upper": observed["mean"] + half}
    predict("interval with noise", observed | interval, include_noise=True, interval=0.9)

    sides = [(moments(model, POINTS + h), moments(model, POINTS - h)) for h in 1e-6 * np.eye(2)]
    slopes = {f"{k}_gradient": np.transpose([(a[k] - b[k]) / 2e-6 for a, b in sides]) for k in observed}
    predict("input gradients", slopes, tolerance=1e-6, gradient=True)

    others = [regressor(noisy.kernel, 0, np.delete(X, i, 0), np.delete(Y - 3, i)) for i in range(len(X))]
    left_out = [moments(other, X[[i]], 3) for i, other in enumerate(others)]
    mean, variance = (np.concatenate([each[k] for each in left_out]) for k in observed)
    scores = (Y - mean) ** 2 / variance
    summary = {
        "rmse": np.mean((Y - mean) ** 2) ** 0.5,
        "nlpd": np.mean(scores + np.log(2 * np.pi * variance)) / 2,
        "coverage95": np.mean(scores < 1.959964**2),
    }
    step("leave-one-out", "/models/m/loo", None, {"mean": mean, "variance": variance, **summary})


def estimated_means():
    """An estimated mean is the limit of a polynomial kernel whose variance grows without bound."""
    for degree, name in enumerate(["constant", "linear", "quadratic"]):
        basis = PolynomialFeatures(degree).fit_transform(X)
        solved = np.linalg.solve(THEIR_MATERN(X) + 0.02 * np.eye(len(X)), basis)
        coefficients = np.linalg.solve(basis.T @ solved, solved.T @ Y)
        residual = regressor(THEIR_MATERN, 0.02, y=Y - basis @ coefficients)
        expected = likelihood(residual) | {"mean_coefficients": coefficients}
        fit(f"{name} mean", expected, kernel=MATERN, noise_variance=0.02, mean=name)
        vague = regressor(THEIR_MATERN + Constant(1e7) * DotProduct(1) ** degree, 0.02)
        predict(f"{name} mean", moments(vague), tolerance=2e-5)


def noise_and_outputs():
    noise = (0.01 + 0.2 * X[:, 0]).round(3)
    model = regressor(THEIR_MATERN, noise)
    fit("noise for each point", likelihood(model), kernel=MATERN, noise_variance=noise, mean=0)
    predict("noise for each point", moments(model))
    both = np.column_stack([Y, (X[:, 0] - Y).round(3)])
    model = regressor(THEIR_MATERN, 0.02, y=both)
    fit("two outputs", likelihood(model), y=both, kernel=MATERN, noise_variance=0.02, mean=0)
    predict("two outputs", moments(model))


def other_kernels():
    rough = {"type": "matern12", "variance": 0.3, "length_scale": 0.5, "inputs": [1]}
    smooth = {"type": "matern52", "variance": 1.2, "length_scale": 0.6}
    kernel = {"type": "sum", "terms": [rough, smooth, {"type": "linear", "variance": 2}]}
    theirs = 0.3 * Matern([UNUSED, 0.5], nu=0.5) + 1.2 * Matern(0.6, nu=2.5) + 2 * DotProduct(0, "fixed")
    model = regressor(theirs, 0.02)
    fit("a sum", likelihood(model), kernel=kernel, noise_variance=0.02, mean=0)
    predict("a sum", moments(model))

    def in_space(degrees):
        east, north = np.radians(degrees).T
        return EARTH_RADIUS * np.column_stack(
            [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
        )

    places, points = ((a * [360, 80] - [180, 10]).round(2) for a in (X, POINTS))
    model = regressor(1.7 * Matern(3000, nu=1.5), 0.02, in_space(places))
    kernel = MATERN | {"length_scale": 3000, "distance": "geographic"}
    fit("geographic", likelihood(model), places, kernel=kernel, noise_variance=0.02, mean=0)
    predict("geographic", moments(model, in_space(points)), points)


def maximum_likelihood():
    kernel = THEIR_MATERN + WhiteKernel(0.02)
    model = GaussianProcessRegressor(kernel, alpha=0, n_restarts_optimizer=10, random_state=0).fit(X, Y - 3)
    fit("maximum likelihood", likelihood(model), tolerance=1e-4, mean=3, optimize={"objective": "ml"})


def carbon_dioxide():
    """The kernel of Rasmussen and Williams, section 5.4.3, with time in days."""
    table, year = "examples/co2-weekly.csv", 365.25
    rows = [line.split(",") for line in Path(table).read_text().split()[1:] if not line.endswith(",")]
    days = [[(datetime.strptime(day, "%Y%m%d").date() - date(1970, 1, 1)).days] for day, _ in rows]
    theirs = (
        66**2 * RBF(67 * year)
        + 2.4**2 * RBF(90 * year) * ExpSineSquared(1.3, year)
        + 0.66**2 * RationalQuadratic(1.2 * year, 0.78)
        + 0.18**2 * RBF(1.6 / 12 * year)
    )

    def leaf(kind, deviation, years, **more):
        return {"type": kind, "variance": deviation**2, "length_scale": years * year, **more}

    season = {"type": "periodic", "variance": 1, "length_scale": 1.3, "period": year}
    terms = [
        leaf("rbf", 66, 67),
        {"type": "product", "terms": [leaf("rbf", 2.4, 90), season]},
        leaf("rational_quadratic", 0.66, 1.2, alpha=0.78),
        leaf("rbf", 0.18, 1.6 / 12),
    ]
    model = regressor(theirs, 0.19**2, days, [float(value) - 340 for _, value in rows])
    fields = {"model": "m", "kernel": {"type": "sum", "terms": terms}, "noise_variance": 0.19**2, "mean": 340}
    step("carbon dioxide", "/fit", fields, likelihood(model), 1e-8, table=table)
    future = np.array([[12000.0], [13000.0]])
    predict("carbon dioxide", moments(model, future, 340), future, 1e-7)


for add_steps in (
    whole_posterior,
    estimated_means,
    noise_and_outputs,
    other_kernels,
    maximum_likelihood,
    carbon_dioxide,
):
    add_steps()
lines = (json.dumps(each, default=np.ndarray.tolist, separators=(",", ":")) for each in steps)
Path(__file__).with_name("sklearn_cases.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")
