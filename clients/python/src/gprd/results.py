"""Answers as NumPy arrays."""

import io
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

# What an answer has for each point, in the order of a table's columns.
_LABELS = ("group", "x", "rows")
_NUMBERS = (
    *("mean", "variance", "lower", "upper", "covariance", "samples", "mean_gradient", "variance_gradient"),
    *("quantiles", "probability"),
)


class Results(dict[str, Any]):
    """The fields of an answer, also as attributes. Lists are arrays, with NaN for null."""

    _index: Any = None

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"the answer has no {name}; it has {', '.join(self)}") from None

    @classmethod
    def from_json(cls, answer: Mapping[str, Any], index: Any = None) -> "Results":
        results = cls(answer)
        for name in results.keys() & _NUMBERS:
            results[name] = np.array(results[name], dtype=np.float64)
        for name in results.keys() & _LABELS:
            results[name] = np.array(results[name])
        results._index = index
        return results

    @classmethod
    def from_npy(cls, content: bytes, fields: Mapping[str, Any], inputs: int) -> "Results":
        """Cuts the table that answers a prediction with these fields into its results."""
        table = np.load(io.BytesIO(content))
        variance, gradient = fields.get("variance", True), bool(fields.get("gradient"))
        flat = {"mean": True, "variance": variance, "probability": "exceed" in fields}
        flat |= dict.fromkeys(("lower", "upper"), "interval" in fields)
        widths = {
            "covariance": len(table) * bool(fields.get("covariance")),
            "samples": fields.get("samples", 0),
            "mean_gradient": inputs * gradient,
            "variance_gradient": inputs * (gradient and variance),
            "quantiles": np.size(fields.get("quantiles", ())),
        }
        results, column = cls(), 0
        for name in _NUMBERS:
            if flat.get(name):
                results[name] = table[:, column]
                column += 1
            elif widths.get(name):
                part = table[:, column : column + widths[name]]
                results[name] = part.swapaxes(0, 1) if name == "samples" else part
                column += widths[name]
        return results

    def to_frame(self) -> "pd.DataFrame":
        """A row for each point, with the index of the frame that was asked about.

        A result with further axes takes numbered columns, as in `quantiles_0`.
        """
        import pandas as pd

        columns: dict[str, Any] = {}
        for name in (*_LABELS, *_NUMBERS):
            if name in self:
                values = self[name].swapaxes(0, 1) if name == "samples" else self[name]
                for place in np.ndindex(values.shape[1:]):
                    columns["_".join([name, *map(str, place)])] = values[(slice(None), *place)]
        aligned = self._index is not None and len(self._index) == len(self["mean"])
        return pd.DataFrame(columns, index=self._index if aligned else None)
