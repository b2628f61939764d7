#!/usr/bin/env python3
"""Fits and predicts NumPy arrays. They travel as .npy, so no number is ever turned into text.

Usage: examples/numpy_arrays.py [URL]
"""

import io
import json
import sys
import urllib.error
import urllib.request

import numpy as np
from numpy.typing import NDArray

URL = sys.argv[1] if len(sys.argv) > 1 else "http://localhost:8470"


def post(path: str, table: NDArray[np.float64], accept: str) -> bytes:
    body = io.BytesIO()
    np.save(body, table)
    headers = {"Content-Type": "application/x-npy", "Accept": accept}
    try:
        with urllib.request.urlopen(urllib.request.Request(URL + path, body.getvalue(), headers)) as answer:
            return bytes(answer.read())
    except urllib.error.HTTPError as error:
        sys.exit(json.load(error)["error"]["message"])


def truth(x: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(np.sin(6 * x[:, 0]) + x[:, 1] ** 2)  # The third input plays no part.


rng = np.random.default_rng(0)
x, x_new = rng.random((500, 3)), rng.random((1000, 3))
y = truth(x) + rng.normal(0, 0.1, len(x))

# The last column is the target.
model = json.loads(post("/fit?model=arrays", np.column_stack([x, y]), "application/json"))
print("length scales:", np.round(model["kernel"]["length_scale"], 2))
print(f"noise variance: {model['noise_variance']:.4f}")

# One row for each point: mean, variance.
mean, variance = np.load(io.BytesIO(post("/predict?model=arrays", x_new, "application/x-npy"))).T
miss = mean - truth(x_new)
print(f"RMSE: {np.sqrt(np.mean(miss**2)):.4f}")
print(f"within two standard deviations: {np.mean(miss**2 <= 4 * variance):.3f}")
