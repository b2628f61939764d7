"""Many clients at once, and a small model's latency while a long fit runs."""

import selectors
import time

import numpy as np

from bench.client import Connection, fit_request, from_npy, predict_request, request
from bench.harness import Harness, check
from bench.report import Row
from bench.workload import Work

CLIENTS = 64
SECONDS = 2


def crowd(harness: Harness, row: Row, work: Work) -> None:
    """Each client has its own point and one request in flight. One thread drives them all."""
    daemon, points = harness.daemon, work.points(CLIENTS)
    daemon.call(work.fit())
    expected = from_npy(daemon.call(predict_request("bench", points)))
    clients = [Connection(daemon.port) for _ in range(CLIENTS)]
    requests = [predict_request("bench", point[None]) for point in points]
    latest, answers = [b""] * CLIENTS, 0
    with selectors.DefaultSelector() as selector:
        start, busy = time.perf_counter(), time.thread_time()
        for i, client in enumerate(clients):
            selector.register(client.socket, selectors.EVENT_READ, i)
            client.socket.sendall(requests[i])
        while (elapsed := time.perf_counter() - start) < SECONDS:
            for key, _ in selector.select(1):
                latest[key.data] = clients[key.data].answer()
                clients[key.data].socket.sendall(requests[key.data])
                answers += 1
        busy = time.thread_time() - busy
    for client in clients:
        client.answer()
        client.close()
    row.value, row.unit, row.goal = 1e6 * elapsed / answers, "us/answer", 1e6 / 30000 if harness.gpu else None
    floor = harness.floor(work.n**2, 4 * work.n**2 / CLIENTS)
    row.floor = floor and 1e3 * floor
    row.note = f"{answers / elapsed:,.0f} a second; the client was {busy / elapsed:.0%} busy"
    check(row, np.vstack([from_npy(body) for body in latest]), expected, 1e-9)


def during_fit(harness: Harness, row: Row, work: Work) -> None:
    daemon, small = harness.daemon, Work(256)
    one = predict_request("small", small.points(1))
    daemon.call(small.fit("small"))
    expected = from_npy(daemon.call(one))
    long_fit = fit_request("long", work.x, work.y, method="exact")
    job = "/jobs/" + str(daemon.ask(long_fit.replace(b"\r\n", b"\r\nPrefer: respond-async\r\n", 1))["job"])
    pauses, times = np.random.default_rng(0), []
    deadline = time.perf_counter() + 4 * SECONDS
    while (
        running := daemon.ask(request(job))["state"] in ("queued", "running")
    ) and time.perf_counter() < deadline:
        time.sleep(pauses.uniform(0, 0.01))  # so as to arrive anywhere within a step of the fit
        start = time.perf_counter()
        body = daemon.call(one)
        times.append(1e3 * (time.perf_counter() - start))
        check(row, from_npy(body), expected, 1e-9)
    if running:
        daemon.call(request(job, method="DELETE"))
    row.value, row.goal = float(np.percentile(times, 99)), 50
    row.note = f"{len(times)} requests; median {np.median(times):.3g}, longest {max(times):.3g}"


def run(harness: Harness) -> None:
    n, long = (8192, 32768) if harness.gpu else (1024, 8192)
    harness.case(f"{CLIENTS} clients, predict 1, n={n}", crowd, Work(n))
    harness.case(f"p99 of predict 1 while learning n={long}", during_fit, Work(long))
    harness.stop_daemon()
