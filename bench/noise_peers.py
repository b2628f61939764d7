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


def gaulss(x: Array, y: Array, points: Array) -> tuple[Array, Array]:
    """The mean and deviation of a new y under mgcv's splines for the mean and the scale, in R."""
    script = f"""
        rows <- data.frame(x = c({", ".join(map(str, x[:, 0]))}), y = c({", ".join(map(str, y))}))
        model <- mgcv::gam(list(y ~ s(x, k = 20), ~ s(x)), data = rows, family = mgcv::gaulss())
        points <- data.frame(x = c({", ".join(map(str, points[:, 0]))}))
        at <- predict(model, points, "response", se.fit = TRUE)
        cat(at$fit[, 1], sqrt(at$se.fit[, 1]^2 + at$fit[, 2]^-2))
    """
    text = subprocess.run(["Rscript", "-"], input=script, capture_output=True, text=True, check=True).stdout
    mean, deviation = np.array(text.split(), dtype=float).reshape(2, -1)
    return mean, deviation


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
