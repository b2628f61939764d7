"""Every other call, and the main ones on every kernel and on awkward shapes."""

import json
import os
import time

import numpy as np

from bench import cases
from bench.client import NPY, from_npy, predict_request, request, to_npy
from bench.peer import SAMPLES
from bench.report import Row
from bench.session import Session, check
from bench.workload import KERNELS, Work

JOINT_POINTS = 512


def joint(session: Session, row: Row, work: Work, what: str) -> None:
    m = JOINT_POINTS
    row.floor = session.floor(work.n * m * (work.n + m))
    session.daemon.call(work.fit())
    fields = {what: True if what == "covariance" else SAMPLES}
    answer = from_npy(session.time_call(row, predict_request("bench", work.points(m), **fields)))
    theirs = session.time_peer(row, lambda peer: peer.predict(work, work.points(m), what))
    if what == "covariance":
        check(row, answer[:, 2:], theirs, 1e-6)
        return
    scores = (answer[:, 2:] - answer[:, :1]) / np.sqrt(answer[:, 1:2])
    check(row, scores.var(), 1, 0.15)


def input_gradient(session: Session, row: Row, work: Work) -> None:
    m, step = JOINT_POINTS, 1e-5 * np.eye(work.d)[0]
    row.floor = session.floor(2 * work.n**2 * m)
    session.daemon.call(work.fit())
    answer = from_npy(session.time_call(row, predict_request("bench", work.points(m), gradient=True)))
    above, below = (
        from_npy(session.daemon.call(predict_request("bench", work.points(m) + side)))
        for side in (step, -step)
    )
    check(row, answer[:, [2, 2 + work.d]], (above - below) / (2 * step[0]), 1e-5)


def leave_one_out(session: Session, row: Row, work: Work) -> None:
    """Timed on a new fit each time, so that nothing is kept from the call before."""
    row.floor = session.floor(work.n**3 / 3)
    call, fit, loo = session.daemon.call, work.fit(), request("/models/bench/loo")
    row.value, body = session.timed(lambda: call(loo), lambda: call(fit))
    check(row, json.loads(body)["mean"], session.time_peer(row, lambda peer: peer.leave_one_out(work)))


def append(session: Session, row: Row, n: int) -> None:
    older, newer = Work(n), Work(n + 1)
    call, fit, whole = session.daemon.call, older.fit(), newer.fit()
    refit, expected = session.timed(lambda: call(whole))
    one_row = request("/models/bench/append", to_npy(newer.x[-1:], newer.y[-1:]), NPY)
    row.value, body = session.timed(lambda: call(one_row), lambda: call(fit))
    row.peer, row.peer_name, row.goal = refit, "gprd's own fit", refit / 20
    row.floor = session.floor(traffic=4 * n**2)
    check(row, *(json.loads(answer)["log_marginal_likelihood"] for answer in (body, expected)))


def first_prediction(session: Session, row: Row, work: Work) -> None:
    call, fit, one = session.daemon.call, work.fit(), predict_request("bench", work.points(1))
    row.floor = session.floor(traffic=4 * work.n**2)
    row.value, body = session.timed(lambda: call(one), lambda: call(fit))
    theirs = session.time_peer(row, lambda peer: peer.predict(work, work.points(1), "variance"))
    check(row, from_npy(body), theirs, 1e-6)


def persist(session: Session, row: Row, work: Work) -> None:
    """The goal is the longer of a fit in memory and a durable write of as many bytes."""
    daemon, in_memory, payload = session.daemon, work.fit(), to_npy(work.x, work.y)
    folder = daemon.state.parent

    def write_durably() -> None:
        with (folder / "new").open("wb", buffering=0) as file:
            file.write(payload)
            os.fsync(file.fileno())
        (folder / "new").replace(folder / "old")
        directory = os.open(folder, os.O_RDONLY)
        os.fsync(directory)
        os.close(directory)

    fit, write = session.timed(lambda: daemon.call(in_memory))[0], session.timed(write_durably)[0]
    session.time_call(row, work.fit("stored", persist=True))
    row.goal, row.note = max(fit, write), f"{fit:.3g} ms in memory; the write alone {write:.3g}"


def reload(session: Session, row: Row, work: Work) -> None:
    """Six models take turns in a budget that holds fewer."""
    with session.fresh_daemon("--device-memory", f"{(18 * work.n**2 >> 20) + 8}M") as daemon:
        fit = work.fit("m0")
        row.peer, row.peer_name = session.timed(lambda: daemon.call(fit))[0], "gprd's own fit"
        row.goal, row.floor = 1.25 * row.peer, session.floor(work.n**3 / 3)
        requests = [predict_request(f"m{i}", work.points(1)) for i in range(6)]
        for i in range(len(requests)):
            daemon.call(work.fit(f"m{i}"))
        expected, before = daemon.call(requests[-1]), daemon.metric("gprd_factor_rebuilds_total")
        total, bodies = session.timed(lambda: [daemon.call(prebuilt) for prebuilt in requests])
        row.value = total / len(requests)
        check(row, from_npy(bodies[-1]), from_npy(expected), 1e-9)
        if daemon.metric("gprd_factor_rebuilds_total") < before + len(requests):
            row.failure = "the models were not evicted"


def restart(session: Session, row: Row) -> None:
    work = Work(1024)
    one = predict_request("bench", work.points(1))
    with session.fresh_daemon() as daemon:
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


def portable(session: Session, row: Row, work: Work, name: str) -> None:
    with session.fresh_daemon("--tile-path", "portable") as daemon:
        if name == "predict 4096":
            cases.predict(session, row, work, 4096, daemon=daemon)
        else:
            (cases.fit if name == "fit" else cases.gradient)(session, row, work, daemon)


def fit_and_predict(session: Session, label: str, work: Work, m: int) -> None:
    session.case(f"fit, {label}", cases.fit, work)
    session.case(f"fit with gradient, {label}", cases.gradient, work)
    session.case(f"predict {m}, {label}", cases.predict, work, m)


def run(session: Session) -> None:
    n = (session.options.sizes or [4096 if session.gpu else 1024])[0]
    work, large = Work(n), 4 * n
    for what in ("covariance", "samples"):
        session.case(f"{what} at {JOINT_POINTS} points, n={n}", joint, work, what)
    session.case(f"input gradients at {JOINT_POINTS} points, n={n}", input_gradient, work)
    session.case(f"predict 4096, mean only, n={n}", cases.predict, work, 4096, "mean")
    session.case(f"leave-one-out, n={n}", leave_one_out, work)
    session.case(f"append 1 row, n={large}", append, large)
    session.case(f"first prediction after a fit, n={n}", first_prediction, work)
    session.case(f"fit with persist, n={n}", persist, work)
    for kernel in KERNELS:
        d = 1 if kernel in ("periodic", "product") else 8
        fit_and_predict(session, f"{kernel}, n={n}, d={d}", Work(n, d, kernel), 1024)
    for rows in (20, 100, 333, 1000, *((2500, 5000, 10000) if session.gpu else ())):
        fit_and_predict(session, f"n={rows}", Work(rows), 1)
    for rows in (20, 100):
        session.case(f"learn, n={rows}, d=2", cases.learn, Work(rows, 2))
    for d in (1, 3, 30, 100):
        fit_and_predict(session, f"n={n}, d={d}", Work(n, d), 1024)
    session.case(f"predict after eviction, n={2 * n}", reload, Work(2 * n))
    session.case("warm start to first answer", restart)
    for name in ("fit", "fit with gradient", "predict 4096") if session.gpu else ():
        session.case(f"portable path: {name}, n={n}", portable, work, name)
