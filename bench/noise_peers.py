"""The peers of bench.noise. Each learns from x and y, and predicts at the points."""

import subprocess
from typing import Any

import numpy as np

from bench.client import Array

PENALTIES = np.logspace(-4, 4, 25)


def splines(x: Array, points: Array, knots: int) -> tuple[Array, Array]:
    from sklearn.preprocessing import SplineTransformer

    basis = SplineTransformer(n_knots=knots).fit(x)
    return basis.transform(x), basis.transform(points)


def smooth(basis: Array, y: Array, weights: Array) -> Array:
    """The coefficients of a spline whose second differences are penalised, as far as restricted likelihood
    says, for rows of known precision."""
    differences = np.diff(np.eye(basis.shape[1]), 2, axis=0)
    normal, right = basis.T @ (weights[:, None] * basis), basis.T @ (weights * y)
    best, chosen = -np.inf, right
    for penalty in PENALTIES * np.mean(weights):
        matrix = normal + penalty * differences.T @ differences
        coefficients = np.linalg.solve(matrix, right)
        evidence = right @ coefficients + len(differences) * np.log(penalty) - np.linalg.slogdet(matrix)[1]
        if evidence > best:
            best, chosen = evidence, coefficients
    return np.asarray(chosen)


def r_vector(values: Array) -> str:
    return f"c({', '.join(map(str, values))})"


def numbers_from_r(script: str) -> Array:
    text = subprocess.run(["Rscript", "-"], input=script, capture_output=True, text=True, check=True).stdout
    return np.array(text.split(), dtype=float)


def mean_and_deviation_from_r(script: str) -> tuple[Array, Array]:
    mean, deviation = numbers_from_r(script).reshape(2, -1)
    return mean, deviation


def meuse_zinc() -> Array:
    """Easting, northing and zinc, from R's package sp."""
    return numbers_from_r('data(meuse, package = "sp"); cat(meuse$x, meuse$y, meuse$zinc)').reshape(3, -1).T


def gaulss(x: Array, y: Array, points: Array) -> tuple[Array, Array]:
    """The mean and deviation of a new y under mgcv's splines for the mean and the scale, in R."""
    script = f"""
        rows <- data.frame(x = {r_vector(x[:, 0])}, y = {r_vector(y)})
        model <- mgcv::gam(list(y ~ s(x, k = 20), ~ s(x)), data = rows, family = mgcv::gaulss())
        points <- data.frame(x = {r_vector(points[:, 0])})
        at <- predict(model, points, "response", se.fit = TRUE)
        cat(at$fit[, 1], sqrt(at$se.fit[, 1]^2 + at$fit[, 2]^-2))
    """
    return mean_and_deviation_from_r(script)


def gstat_on_logs(x: Array, y: Array, points: Array) -> tuple[Array, Array]:
    """The mean and deviation of a new log y, by ordinary kriging with a fitted spherical variogram, in R."""
    return mean_and_deviation_from_r(f"""
        rows <- data.frame(x = {r_vector(x[:, 0])}, y = {r_vector(x[:, 1])}, z = {r_vector(np.log(y))})
        points <- data.frame(x = {r_vector(points[:, 0])}, y = {r_vector(points[:, 1])})
        model <- gstat::fit.variogram(gstat::variogram(z ~ 1, ~ x + y, rows), gstat::vgm("Sph"))
        at <- gstat::krige(z ~ 1, ~ x + y, rows, points, model, debug.level = 0)
        cat(at$var1.pred, sqrt(at$var1.var))
    """)


def huber_spline(x: Array, y: Array, points: Array) -> Array:
    """A penalised spline under Huber's loss, by reweighting."""
    basis, at = splines(x, points, 20)
    errors = y - np.median(y)
    for _ in range(30):
        deviation = np.median(np.abs(errors)) / 0.6745
        coefficients = smooth(basis, y, 1 / deviation**2 / np.maximum(np.abs(errors) / deviation / 1.345, 1))
        errors = y - basis @ coefficients
    return np.asarray(at @ coefficients)


def standardised(model: Any, x: Array, y: Array, points: Array) -> Array:
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return np.asarray(make_pipeline(StandardScaler(), model).fit(x, y).predict_proba(points)[:, 1])


def logistic(x: Array, y: Array, points: Array) -> Array:
    from sklearn.linear_model import LogisticRegression

    return standardised(LogisticRegression(), x, y, points)


def gp_classifier(x: Array, y: Array, points: Array, scale_for_each: bool = False) -> Array:
    from sklearn.gaussian_process import GaussianProcessClassifier
    from sklearn.gaussian_process.kernels import ConstantKernel, Matern

    scale = np.sqrt(x.shape[1])
    kernel = ConstantKernel() * Matern([scale] * x.shape[1] if scale_for_each else scale, nu=1.5)
    return standardised(GaussianProcessClassifier(kernel), x, y, points)


def negative_binomial(train: Any, test: Any, miss: float) -> list[Array]:
    """Means, and the ends of intervals, for the last column of the tables."""
    from scipy.stats import nbinom
    from statsmodels.formula.api import negativebinomial

    formula = f"{train.columns[-1]} ~ {' + '.join(train.columns[:-1])}"
    model = negativebinomial(formula, train).fit(disp=False, maxiter=200)
    mean, size = model.predict(test).to_numpy(), 1 / model.params["alpha"]
    return [mean, *(nbinom.ppf(p, size, size / (size + mean)) for p in (miss / 2, 1 - miss / 2))]


def gpboost_poisson(x: Array, y: Array, points: Array) -> Array:
    import gpboost

    model = gpboost.GPModel(
        gp_coords=x, cov_function="matern_ard", cov_fct_shape=1.5, gp_approx="vecchia", likelihood="poisson"
    )
    model.fit(y=y, X=np.ones(len(y)))
    return np.asarray(model.predict(gp_coords_pred=points, X_pred=np.ones(len(points)))["mu"])
