"""Every other call, and the main ones on every kernel and on awkward shapes."""

import json
import os
import time

import numpy as np

from bench import cases
from bench.client import NPY, from_npy, predict_request, request, to_npy
from bench.harness import Harness, check
from bench.peer import SAMPLES
from bench.report import Row
from bench.workload import KERNELS, Work

JOINT_POINTS = 512


def joint(harness: Harness, row: Row, work: Work, what: str) -> None:
    m = JOINT_POINTS
    answer_bytes = 8 * m * (m if what == "covariance" else SAMPLES)
    row.floor = harness.floor(work.n * m * (work.n + m), sent=answer_bytes)
    harness.daemon.call(work.fit())
    fields = {what: True if what == "covariance" else SAMPLES}
    answer = from_npy(harness.time_call(row, predict_request("bench", work.points(m), **fields)))
    theirs = harness.time_peer(row, lambda peer: peer.predict(work, work.points(m), what))
    if what == "covariance":
        check(row, answer[:, 2:], theirs, 1e-6)
        return
    scores = (answer[:, 2:] - answer[:, :1]) / np.sqrt(answer[:, 1:2])
    check(row, scores.var(), 1, 0.15)


def input_gradient(harness: Harness, row: Row, work: Work) -> None:
    m, step = JOINT_POINTS, 1e-5 * np.eye(work.d)[0]
    row.floor = harness.floor(2 * work.n**2 * m)
    harness.daemon.call(work.fit())
    answer = from_npy(harness.time_call(row, predict_request("bench", work.points(m), gradient=True)))
    above, below = (
        from_npy(harness.daemon.call(predict_request("bench", work.points(m) + side)))
        for side in (step, -step)
    )
    check(row, answer[:, [2, 2 + work.d]], (above - below) / (2 * step[0]), 1e-5)


def leave_one_out(harness: Harness, row: Row, work: Work) -> None:
    """Timed on a new fit each time, so that nothing is kept from the call before."""
    row.floor = harness.floor(work.n**3 / 3)
    call, fit, loo = harness.daemon.call, work.fit(), request("/models/bench/loo")
    row.value, body = harness.timed(lambda: call(loo), lambda: call(fit))
    check(row, json.loads(body)["mean"], harness.time_peer(row, lambda peer: peer.leave_one_out(work)))


def append(harness: Harness, row: Row, n: int) -> None:
    older, newer = Work(n), Work(n + 1)
    call, fit, whole = harness.daemon.call, older.fit(), newer.fit()
    refit, expected = harness.timed(lambda: call(whole))
    one_row = request("/models/bench/append", to_npy(newer.x[-1:], newer.y[-1:]), NPY)
    row.value, body = harness.timed(lambda: call(one_row), lambda: call(fit))
    row.peer, row.peer_name, row.goal = refit, "gprd's own fit", refit / 20
    row.floor = harness.floor(traffic=4 * n**2)
    check(row, *(json.loads(answer)["log_marginal_likelihood"] for answer in (body, expected)))


def first_prediction(harness: Harness, row: Row, work: Work) -> None:
    call, fit, one = harness.daemon.call, work.fit(), predict_request("bench", work.points(1))
    row.floor = harness.floor(traffic=4 * work.n**2)
    row.value, body = harness.timed(lambda: call(one), lambda: call(fit))
    theirs = harness.time_peer(row, lambda peer: peer.predict(work, work.points(1), "variance"))
    check(row, from_npy(body), theirs, 1e-6)


def persist(harness: Harness, row: Row, work: Work) -> None:
    """The goal is the longer of a fit in memory and a durable write of as many bytes."""
    daemon, in_memory, payload = harness.daemon, work.fit(), to_npy(work.x, work.y)
    folder = daemon.state.parent

    def write_durably() -> None:
        with (folder / "new").open("wb", buffering=0) as file:
            file.write(payload)
            os.fsync(file.fileno())
        (folder / "new").replace(folder / "old")
        directory = os.open(folder, os.O_RDONLY)
        os.fsync(directory)
        os.close(directory)

    fit, write = harness.timed(lambda: daemon.call(in_memory))[0], harness.timed(write_durably)[0]
    harness.time_call(row, work.fit("stored", persist=True))
    row.goal, row.note = max(fit, write), f"{fit:.3g} ms in memory; the write alone {write:.3g}"


def reload(harness: Harness, row: Row, work: Work) -> None:
    """Six models take turns in a budget that holds fewer."""
    with harness.fresh_daemon("--device-memory", f"{(18 * work.n**2 >> 20) + 8}M") as daemon:
        fit = work.fit("m0")
        row.peer, row.peer_name = harness.timed(lambda: daemon.call(fit))[0], "gprd's own fit"
        row.goal, row.floor = 1.25 * row.peer, harness.floor(work.n**3 / 3)
        requests = [predict_request(f"m{i}", work.points(1)) for i in range(6)]
        for i in range(len(requests)):
            daemon.call(work.fit(f"m{i}"))
        expected, before = daemon.call(requests[-1]), daemon.metric("gprd_factor_rebuilds_total")
        total, bodies = harness.timed(lambda: [daemon.call(prebuilt) for prebuilt in requests])
        row.value = total / len(requests)
        check(row, from_npy(bodies[-1]), from_npy(expected), 1e-9)
        if daemon.metric("gprd_factor_rebuilds_total") < before + len(requests):
            row.failure = "the models were not evicted"


def restart(harness: Harness, row: Row) -> None:
    work = Work(1024)
    one = predict_request("bench", work.points(1))
    with harness.fresh_daemon() as daemon:
        daemon.call(work.fit(persist=True))
        expected = daemon.call(one)
        daemon.stop()
        start = time.perf_counter()
        daemon.start()
        ready = time.perf_counter()
        body = daemon.call(one)
        row.value, row.goal = 1e3 * (time.perf_counter() - start), 1000
        row.note = f"ready after {1e3 * (ready - start):.0f} ms"
        check(row, from_npy(body), from_npy(expected), 1e-9)


def portable(harness: Harness, row: Row, work: Work, name: str) -> None:
    with harness.fresh_daemon("--tile-path", "portable") as daemon:
        if name == "predict 4096":
            cases.predict(harness, row, work, 4096, daemon=daemon)
        else:
            (cases.fit if name == "fit" else cases.gradient)(harness, row, work, daemon)


def fit_and_predict(harness: Harness, label: str, work: Work, m: int) -> None:
    harness.case(f"fit, {label}", cases.fit, work)
    harness.case(f"fit with gradient, {label}", cases.gradient, work)
    harness.case(f"predict {m}, {label}", cases.predict, work, m)


def run(harness: Harness) -> None:
    n = (harness.options.sizes or [4096 if harness.gpu else 1024])[0]
    work, large = Work(n), 4 * n
    for what in ("covariance", "samples"):
        harness.case(f"{what} at {JOINT_POINTS} points, n={n}", joint, work, what)
    harness.case(f"input gradients at {JOINT_POINTS} points, n={n}", input_gradient, work)
    harness.case(f"predict 4096, mean only, n={n}", cases.predict, work, 4096, "mean")
    harness.case(f"leave-one-out, n={n}", leave_one_out, work)
    harness.case(f"append 1 row, n={large}", append, large)
    harness.case(f"first prediction after a fit, n={n}", first_prediction, work)
    harness.case(f"fit with persist, n={n}", persist, work)
    for kernel in KERNELS:
        d = 1 if kernel in ("periodic", "product") else 8
        fit_and_predict(harness, f"{kernel}, n={n}, d={d}", Work(n, d, kernel), 1024)
    for rows in (20, 100, 300, 1000, *((2500, 5000, 10000) if harness.gpu else ())):
        fit_and_predict(harness, f"n={rows}", Work(rows), 1)
    for rows in (21_000, 40_000) if harness.gpu else ():
        harness.case(f"predict 3000, n={rows}", cases.predict, Work(rows), 3000)
        harness.release_peer()
    for rows in (20, 100):
        harness.case(f"learn, n={rows}, d=2", cases.learn, Work(rows, 2))
    for d in (1, 3, 30, 100):
        fit_and_predict(harness, f"n={n}, d={d}", Work(n, d), 1024)
    harness.case(f"predict after eviction, n={2 * n}", reload, Work(2 * n))
    harness.case("warm start to first answer", restart)
    for name in ("fit", "fit with gradient", "predict 4096") if harness.gpu else ():
        harness.case(f"portable path: {name}, n={n}", portable, work, name)
