"""A client for gprd, the Gaussian-process regression daemon."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gprd.client import Client, Model
from gprd.connection import GprdError, GprdWarning
from gprd.daemon import local
from gprd.results import Results

if TYPE_CHECKING:
    from gprd.estimators import GPClassifier as GPClassifier
    from gprd.estimators import GPRegressor as GPRegressor
    from gprd.sampler import OptunaSampler as OptunaSampler

__all__ = ["Client", "GprdError", "GprdWarning", "Model", "Results", "local"]

# These need an extra, so they are imported when they are first asked for.
_OPTIONAL = {
    "GPClassifier": ("estimators", "sklearn"),
    "GPRegressor": ("estimators", "sklearn"),
    "OptunaSampler": ("sampler", "optuna"),
}


def __getattr__(name: str) -> Any:
    if name not in _OPTIONAL:
        raise AttributeError(f"module 'gprd' has no attribute {name!r}")
    module, extra = _OPTIONAL[name]
    try:
        return getattr(import_module(f"gprd.{module}"), name)
    except ImportError as error:
        raise ImportError(f"gprd.{name} needs the {extra} extra: install gprd[{extra}]") from error
