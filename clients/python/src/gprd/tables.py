"""Arrays, frames, files and lists as the bodies of requests."""

import io
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gprd.connection import Body

NPY = "application/x-npy"
CSV = "text/csv"

# Fields that may hold a value for each row. In a table they are columns.
PER_ROW = ("noise_variance", "exposure", "group")

# Up to this many numbers, JSON is quicker to make than .npy.
FEW_NUMBERS = 64


def is_frame(value: Any) -> bool:
    return hasattr(value, "columns") and hasattr(value, "to_csv")


def _per_row(fields: Mapping[str, Any]) -> list[str]:
    return [name for name in PER_ROW if name in fields and np.ndim(fields[name]) > 0]


def _is_numeric(array: np.ndarray[Any, Any]) -> bool:
    return array.dtype.kind in "fiu" and array.ndim in (1, 2)


def with_nulls(value: Any) -> Any:
    """Lists and records with None for NaN and NaT, which JSON lacks."""
    if isinstance(value, dict):
        return {name: with_nulls(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [with_nulls(item) for item in value]
    return None if value != value else value


def _listed(value: Any) -> Any:
    if isinstance(value, str):
        return value
    if not hasattr(value, "dtype") and not is_frame(value):
        return with_nulls(list(value))
    array = np.asarray(value)
    if array.dtype.kind == "M":
        return np.datetime_as_string(array).tolist()
    if _is_numeric(array) and not np.isnan(array).any():
        return array.tolist()
    if hasattr(value, "isna"):
        array = array.astype(object)
        array[np.asarray(value.isna())] = None
    return with_nulls(array.tolist())


def _as_json(x: Any, y: Any, fields: dict[str, Any]) -> Body:
    data = {"x": x, "y": y} | {name: fields[name] for name in _per_row(fields)}
    return Body.of(fields | {name: _listed(value) for name, value in data.items() if value is not None})


def _as_npy(x: np.ndarray[Any, Any], y: np.ndarray[Any, Any] | None, fields: dict[str, Any]) -> Body:
    parts = [x] if y is None else [x, y]
    if len(parts[-1]) != len(x):
        raise ValueError(f"y has {len(parts[-1])} rows, but x has {len(x)}")
    table = x if y is None else np.column_stack(parts)
    if y is not None:
        inputs = x.size // len(x)
        fields = fields | {"x": list(range(inputs)), "y": list(range(inputs, table.shape[1]))}
    out = io.BytesIO()
    np.save(out, table)
    return Body(out.getvalue(), NPY, fields)


def _add_column(frame: Any, wanted: Any, values: Any) -> str:
    name = str(wanted)
    while name in frame.columns:
        name += "_"
    frame[name] = values.array if hasattr(values, "array") else values
    return name


def _add_targets(frame: Any, y: Any) -> list[str]:
    if is_frame(y):
        return [_add_column(frame, name, y[name]) for name in y.columns]
    if np.ndim(y) == 1:
        return [_add_column(frame, getattr(y, "name", None) or "y", y)]
    return [_add_column(frame, f"y{k}", column) for k, column in enumerate(np.asarray(y).T)]


def _names_columns(y: Any, frame: Any) -> bool:
    return isinstance(y, str) or (isinstance(y, list) and all(isinstance(n, str) and n in frame for n in y))


def _as_csv(x: Any, y: Any, fields: dict[str, Any], is_fit: bool) -> Body:
    frame, fields = x.rename(columns=str), dict(fields)
    coded = [name for name, dtype in frame.dtypes.items() if dtype.name == "category"]
    if y is not None:
        fields["y"] = (
            ([y] if isinstance(y, str) else y) if _names_columns(y, frame) else _add_targets(frame, y)
        )
    for name in _per_row(fields):
        fields[name] = _add_column(frame, name, fields[name])
    inputs = [n for n in coded if n not in fields.get("y", ()) and n != fields.get("group")]
    if is_fit and inputs and "x" not in fields:
        fields.setdefault("categories", inputs)
    layout = {"header": True, "delimiter": "comma", "decimal": "point"}
    return Body(frame.to_csv(index=False, na_rep="NA").encode(), CSV, layout | fields)


def encode(x: Any, y: Any, fields: dict[str, Any], is_fit: bool = False) -> Body:
    """A file as it is, a frame as CSV, arrays of numbers as .npy, and anything else as JSON."""
    if isinstance(x, str | os.PathLike):
        path = Path(x)
        return Body(path.read_bytes(), NPY if path.suffix == ".npy" else CSV, fields | {"y": y})
    if is_frame(x):
        return _as_csv(x, y, fields, is_fit)
    if isinstance(x, np.ndarray) and x.size > FEW_NUMBERS and _is_numeric(x) and not _per_row(fields):
        targets = None if y is None else np.asarray(y)
        if targets is None or (_is_numeric(targets) and targets.shape[1:] != (1,)):
            return _as_npy(x, targets, fields)
    return _as_json(x, y, fields)
