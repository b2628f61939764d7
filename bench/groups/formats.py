"""What each way in and out costs beyond .npy, for each number sent or received."""

import io
import json
import re
from collections.abc import Callable

import numpy as np

from bench.client import CSV, Array, Daemon, from_npy, json_request, predict_request, request
from bench.harness import Harness, check
from bench.report import Row
from bench.workload import Work

GOAL = 250
POINTS = 20000
HEADER_LENGTH = "Inference-Header-Content-Length"
INFER = "/v2/models/bench/infer"

# A request, and what reads means and variances from its answer.
Exchange = tuple[bytes, Callable[[bytes], Array]]


def to_csv(table: Array) -> bytes:
    return "".join(",".join(map(repr, row)) + "\n" for row in table.tolist()).encode()


def by_json(_: Daemon, x: Array) -> Exchange:
    def read(body: bytes) -> Array:
        answer = json.loads(body)
        return np.column_stack([answer["mean"], answer["variance"]])

    return json_request("/predict", model="bench", x=x), read


def by_csv(_: Daemon, x: Array) -> Exchange:
    prebuilt = request("/predict", to_csv(x), CSV, {"model": "bench"})
    return prebuilt, lambda body: np.loadtxt(io.BytesIO(body), delimiter=",", skiprows=1, ndmin=2)[:, -2:]


def by_inference(_: Daemon, x: Array) -> Exchange:
    tensor = {"name": "x", "shape": x.shape, "datatype": "FP64", "data": x.ravel().tolist()}
    prebuilt = json_request(INFER, inputs=[tensor])
    return prebuilt, lambda body: np.column_stack([out["data"] for out in json.loads(body)["outputs"]])


def by_binary_inference(daemon: Daemon, x: Array) -> Exchange:
    def read(body: bytes) -> Array:
        length = re.findall(rf"{HEADER_LENGTH}: (\d+)", daemon.head.decode(), re.IGNORECASE)[0]
        return np.frombuffer(body[int(length) :]).reshape(2, -1).T

    tensor = {"name": "x", "shape": x.shape, "datatype": "FP64", "parameters": {"binary_data_size": x.nbytes}}
    head = json.dumps({"inputs": [tensor], "parameters": {"binary_data_output": True}}).encode()
    return request(
        INFER, head + x.tobytes(), "application/octet-stream", headers={HEADER_LENGTH: len(head)}
    ), read


FORMATS = {
    "JSON": by_json,
    "CSV": by_csv,
    "inference protocol": by_inference,
    "binary inference protocol": by_binary_inference,
}


def extra_cost(
    harness: Harness, row: Row, prebuilt: bytes, as_npy: bytes, numbers: int
) -> tuple[bytes, bytes]:
    call = harness.daemon.call
    base, expected = harness.timed(lambda: call(as_npy))
    total, body = harness.timed(lambda: call(prebuilt))
    row.value, row.unit, row.goal = 1e6 * (total - base) / numbers, "ns/number", GOAL
    row.note = f"{total:.3g} ms against {base:.3g}"
    return body, expected


def prediction(harness: Harness, row: Row, name: str, d: int) -> None:
    """The model is tiny, so that the device's time does not hide the format's."""
    work = Work(32, d)
    x = work.points(POINTS)
    harness.daemon.call(work.fit())
    prebuilt, read = FORMATS[name](harness.daemon, x)
    numbers = POINTS * (d + 2 + d * (name == "CSV"))  # A CSV answer repeats the inputs.
    body, expected = extra_cost(harness, row, prebuilt, predict_request("bench", x), numbers)
    check(row, read(body), from_npy(expected), 1e-12)


def single_point(harness: Harness, row: Row, name: str) -> None:
    work = Work(1024)
    harness.daemon.call(work.fit())
    row.goal = 0.15 if harness.gpu else None
    harness.time_call(row, FORMATS[name](harness.daemon, work.points(1))[0])


def fit(harness: Harness, row: Row, name: str) -> None:
    work = Work(4096 if harness.gpu else 512, 32)
    fields = {"model": "bench", "persist": False, **work.fields()}
    if name == "JSON":
        prebuilt = json_request("/fit", x=work.x, y=work.y, **fields)
    else:
        prebuilt = request("/fit", to_csv(np.column_stack([work.x, work.y])), CSV, fields)
    bodies = extra_cost(harness, row, prebuilt, work.fit(), work.n * (work.d + 1))
    ours, expected = (json.loads(body)["log_marginal_likelihood"] for body in bodies)
    check(row, ours, expected, 1e-12)


def run(harness: Harness) -> None:
    for name in ("JSON", "CSV"):
        harness.case(f"{name}: fit", fit, name)
    for name in FORMATS:
        for d in (1, 8):
            harness.case(f"{name}: predict {POINTS}, d={d}", prediction, name, d)
        harness.case(f"{name}: predict 1, n=1024", single_point, name)
