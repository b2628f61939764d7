"""Has a daemon that writes format version 1 store a model of each kind, and records its answers.

Usage: make.py http://HOST:PORT. The files beside it came from gprd 64f59ae, and are never made again.
"""

import json
import math
import sys
import urllib.request
from pathlib import Path

HERE = Path(__file__).parent


def call(path, body=None):
    media = "application/json" if body is None or body.startswith("{") else "text/csv"
    request = urllib.request.Request(sys.argv[1] + path, body and body.encode(), {"Content-Type": media})
    with urllib.request.urlopen(request) as answer:
        return answer.read()


def record(name, fit, points, more, options=""):
    """A body is a dict for JSON, or the text of a table."""

    def post(path, body):
        text = body if isinstance(body, str) else json.dumps(body)
        return {"path": path, "body": text, "answer": json.loads(call(path, text))}

    post(f"/fit?model={name}{options}", fit)
    (HERE / f"{name}.gprd").write_bytes(call(f"/models/{name}/file"))
    calls = [{"path": f"/models/{name}", "answer": json.loads(call(f"/models/{name}"))}]
    calls.append(post(f"/predict?model={name}&interval=0.9", points))
    calls.append(post(f"/models/{name}/append", more))
    calls.append(post(f"/predict?model={name}&interval=0.9", points))
    (HERE / f"{name}.json").write_text("[" + ",\n".join(map(json.dumps, calls)) + "]\n")


def plane(n):
    return [[round(i * 0.618034 % 1, 4), round(i * 0.414214 % 1, 4)] for i in range(n)]


def wave(x):
    return [round(math.sin(4 * a) + b * b + 0.1 * math.sin(97 * i), 4) for i, (a, b) in enumerate(x)]


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"


X, Y = plane(30), wave(plane(30))
POINTS, MORE = {"x": [[0.2, 0.7], [0.9, 0.1]]}, {"x": [[0.5, 0.5]], "y": [1.2]}
PAIRS = [[y, round(10 * y + 5 * b, 3)] for y, (_, b) in zip(Y, X, strict=True)]
SEASON = {"type": "sum", "terms": ["matern32", {"type": "periodic", "period": 7}]}

record("outputs", {"x": X, "y": PAIRS, "mean": "linear"}, POINTS, {"x": [[0.5, 0.5]], "y": [[1.2, 14]]})
record(
    "row-noise",
    {"x": X, "y": Y, "noise_variance": [0.01 * (1 + i % 3) for i in range(30)], "gradient": True},
    POINTS,
    {**MORE, "noise_variance": [0.02]},
)
record("vecchia", {"x": plane(120), "y": wave(plane(120)), "method": "vecchia", "neighbors": 8}, POINTS, MORE)
record(
    "geographic",
    {
        "x": [[20 * a, 40 + 10 * b] for a, b in X],
        "y": Y,
        "kernel": {"type": "matern32", "distance": "geographic"},
    },
    {"x": [[4, 47], [18, 41]]},
    {"x": [[10, 45]], "y": [1.2]},
)
record(
    "dates",
    {
        "x": [f"{day:02}/03/2024" for day in range(1, 29)],
        "y": [round(math.sin(day * 2 * math.pi / 7) + day / 9 + Y[day] / 9, 3) for day in range(1, 29)],
        "date_format": "%d/%m/%Y",
        "kernel": SEASON,
    },
    {"x": ["02/04/2024", "30/03/2024"]},
    {"x": ["29/03/2024"], "y": [4.1]},
)
record(
    "table",
    table("level,depth,Höhe", [[-99 if i == 4 else Y[i], *X[i]] for i in range(30)]),
    table("Höhe,depth", [[0.7, 0.2], [0.1, 0.9]]),
    table("depth,Höhe,level", [[0.5, 0.5, 1.2], [0.3, 0.3, -99]]),
    "&y=level&missing=-99",
)
