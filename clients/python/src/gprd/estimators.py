"""scikit-learn estimators whose work the daemon does."""

import contextlib
import os
import uuid
import warnings
import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from gprd.client import Client, Model
from gprd.connection import GprdError, GprdWarning
from gprd.results import Results
from gprd.tables import is_frame


def _delete(client: Client, name: str, owner: int) -> None:
    if os.getpid() == owner:  # A forked child does not own its parent's models.
        with contextlib.suppress(GprdError, OSError):
            client.delete(name)


class _Fitted:
    """A model's file. The daemon has a copy, made again if it is lost, for as long as this object lives."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        self.model: Model | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Fitted, (self.content,)

    def adopt(self, model: Model) -> Model:
        self.model = model
        weakref.finalize(self, _delete, model.client, model.name, os.getpid())
        return model

    def restore(self, client: Client) -> Model:
        return self.adopt(client.import_model(f"sklearn-{uuid.uuid4().hex}", self.content))

    def at(self, client: Client) -> Model:
        return self.model if self.model and self.model.client.url == client.url else self.restore(client)

    def predict(self, client: Client, x: Any, **fields: Any) -> Results:
        try:
            return self.at(client).predict(x, **fields)
        except GprdError as error:
            if error.code != "unknown_model":
                raise
        return self.restore(client).predict(x, **fields)


class _Estimator(BaseEstimator):  # type: ignore[misc]
    def __init__(
        self, url: str | None = None, kernel: Any = None, options: Mapping[str, Any] | None = None
    ) -> None:
        """With no `kernel` the model is automatic. `options` are further fields of a fit."""
        self.url = url
        self.kernel = kernel
        self.options = options

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.kernel is None
        return tags

    def _checked(self, x: Any, reset: bool) -> Any:
        """A frame goes as it is, with its text and dates."""
        if is_frame(x):
            return validate_data(self, x, reset=reset, skip_check_array=True)
        finite = "allow-nan" if self.kernel is None else True
        return validate_data(self, x, reset=reset, dtype=np.float64, ensure_all_finite=finite)

    def _fit(self, x: Any, y: NDArray[Any], **fields: Any) -> None:
        x = self._checked(x, reset=True)
        check_consistent_length(x, y)
        self._columns = list(x.columns) if is_frame(x) else None
        fields = {"kernel": self.kernel, "persist": False, **fields, **(self.options or {})}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", GprdWarning)  # They are in the description.
            model = Client(self.url).fit(x, y, progress=False, **fields)
        self._fitted = _Fitted(b"")
        self._fitted.content = self._fitted.adopt(model).export()
        self.description_ = model.description

    def _predict(self, x: Any, **fields: Any) -> Results:
        check_is_fitted(self)
        return self._fitted.predict(
            self._client(), self._like_training(self._checked(x, reset=False)), **fields
        )

    def _like_training(self, x: Any) -> Any:
        if self._columns is None:
            return np.asarray(x, dtype=np.float64)
        import pandas as pd

        return x.set_axis(self._columns, axis=1) if is_frame(x) else pd.DataFrame(x, columns=self._columns)

    def _client(self) -> Client:
        wanted, model = Client(self.url), self._fitted.model
        return model.client if model and model.client.url == wanted.url else wanted

    def model(self) -> Model:
        """The fitted model in the daemon, for plots and explanations. It lasts as long as this fit does."""
        check_is_fitted(self)
        return self._fitted.at(self._client())


class GPRegressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    """Gaussian-process regression. After a fit, `description_` is the daemon's description of the model."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any) -> "GPRegressor":
        y = validate_data(self, y=y, multi_output=True, y_numeric=True)
        self._fit(X, np.asarray(y, dtype=np.float64))
        return self

    def predict(self, X: Any, return_std: bool = False, return_cov: bool = False) -> Any:
        """The mean, and if asked the standard deviation or covariance of new observations, noise included."""
        if return_std and return_cov:
            raise ValueError("at most one of return_std and return_cov can be asked for")
        if not (return_std or return_cov):
            return self._predict(X, variance=False).mean
        answer = self._predict(X, include_noise=True, covariance=return_cov)
        return answer.mean, answer.covariance if return_cov else np.sqrt(answer.variance)

    def predict_interval(
        self, X: Any, probability: float = 0.95
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The lower and upper quantiles of new observations, which need not be symmetric about the mean."""
        answer = self._predict(X, include_noise=True, interval=probability)
        return answer.lower, answer.upper


class GPClassifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    """Gaussian-process classification into two classes. For more, wrap it in OneVsRestClassifier."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any) -> "GPClassifier":
        y = validate_data(self, y=y)
        check_classification_targets(y)
        if (kind := type_of_target(y, input_name="y")) != "binary":
            raise ValueError(f"Only binary classification is supported. The type of the target is {kind}.")
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class, and a classifier needs two")
        self._fit(X, codes.astype(np.float64), likelihood="bernoulli")
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        second = self._predict(X, variance=False).mean
        return np.column_stack([1 - second, second])

    def predict(self, X: Any) -> Any:
        likelier = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likelier]
