"""deploy/haproxy.cfg in the real HAProxy, in front of three daemons that share a state directory."""

import contextlib
import os
import re
import shutil
import socket
import subprocess
import tempfile
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.client import CSV, Connection, Daemon, DaemonError, json_request, request

FIXED = {"kernel": {"type": "matern32", "variance": 1, "length_scale": 1}, "noise_variance": 0.1}


def ask(port, prebuilt):
    with contextlib.closing(Connection(port)) as connection:
        return connection.ask(prebuilt)


def fit(port, name, mark):
    """Far from its data the model predicts `mark`."""
    return ask(port, json_request("/fit", model=name, x=[0, 1], y=[1, 2], mean=mark, **FIXED))


def mark_of(port, name):
    return ask(port, json_request("/predict", model=name, x=[1e6]))["mean"][0]


def append(port, name, x):
    return ask(port, json_request(f"/models/{name}/append", x=[x], y=[0]))


class Replicas(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.state = folder / "state"
        flags = ["--state-dir", str(cls.state)]
        cls.daemons = [cls.enterClassContext(Daemon(Path("build/gprd"), flags)) for _ in range(3)]

        cls.folder = folder
        cls.proxy = cls.start_proxy()
        cls.ports = [cls.proxy] + [daemon.port for daemon in cls.daemons]

    @classmethod
    def start_proxy(cls, more_global=""):
        listener = cls.enterClassContext(socket.create_server(("127.0.0.1", 0)))
        config = Path("deploy/haproxy.cfg").read_text().replace("127.0.0.1:8470", f"fd@{listener.fileno()}")
        ports = (daemon.port for daemon in cls.daemons)
        config, servers = re.subn(r"127\.0\.0\.1:847\d", lambda _: f"127.0.0.1:{next(ports)}", config)
        assert servers == 3
        path = cls.folder / f"haproxy-{listener.fileno()}.cfg"
        path.write_text(config.replace("\nglobal\n", f"\nglobal\n    {more_global}\n"))
        command = ["/usr/sbin/haproxy", "-db", "-f", path]
        haproxy = cls.enterClassContext(subprocess.Popen(command, pass_fds=[listener.fileno()]))
        cls.addClassCleanup(haproxy.terminate)
        return listener.getsockname()[1]

    @unittest.skipUnless(os.geteuid() == 0, "only root can run the proxy as another user")
    def test_a_proxy_run_by_another_user_gets_only_health(self):
        proxy = self.start_proxy("uid 61001")
        self.assertEqual(ask(proxy, request("/health"))["status"], "ok")
        self.assertRaisesRegex(DaemonError, "^403.*61001", ask, proxy, request("/models"))

    def loads(self, requests):
        """How many models each replica loads to answer the requests."""
        before = [daemon.metric("gprd_loaded_models") for daemon in self.daemons]
        for prebuilt in requests:
            ask(self.proxy, prebuilt)
        return [
            daemon.metric("gprd_loaded_models") - n for daemon, n in zip(self.daemons, before, strict=True)
        ]

    def test_a_name_goes_to_one_replica_however_it_is_shown(self):
        homes = set()
        fit(self.proxy, "seed", 0)
        for name in (f"routed-{i}" for i in range(12)):
            shutil.copy(self.state / "seed.gprd", self.state / f"{name}.gprd")
            requests = [
                request(f"/models/{name}"),
                request(f"/v2/models/{name}"),
                json_request("/predict", model=name, x=[1]),
                json_request("/predict", model=name, x=list(range(20000)), variance=False),
                request("/predict", b'{"x": [1]}', fields={"model": name}),
            ]
            loads = self.loads(requests)
            self.assertEqual(sorted(loads), [0, 0, 1], name)
            homes.add(loads.index(1))
        self.assertGreater(len(homes), 1)

    def test_a_job_is_found_again(self):
        table = b"x,y\n0,1\n1,2\n2,1\n"
        for _ in range(6):
            job = ask(self.proxy, request("/fit", table, CSV, FIXED, {"Prefer": "respond-async"}))["job"]
            for _ in range(4):
                self.assertEqual(ask(self.proxy, request(f"/jobs/{job}"))["job"], job)

    def test_a_replaced_or_deleted_model_is_never_served(self):
        for version in range(1, 101):
            writer = self.ports[version % 4]
            fit(writer, "changing", version)
            self.assertEqual([mark_of(port, "changing") for port in self.ports], [version] * 4)
            if version % 5 == 0:
                ask(writer, request("/models/changing", method="DELETE"))
                for port in self.ports:
                    self.assertRaisesRegex(DaemonError, "^404", mark_of, port, "changing")

    def test_concurrent_appends_all_count(self):
        fit(self.proxy, "growing", 0)
        with ThreadPoolExecutor(8) as pool:
            answers = list(pool.map(lambda i: append(self.ports[i % 4], "growing", i + 2), range(120)))
        self.assertEqual(sorted(answer["n"] for answer in answers), list(range(3, 123)))
        self.assertEqual([ask(port, request("/models/growing"))["n"] for port in self.ports], [122] * 4)

    def test_killing_a_replica_loses_nothing(self):
        acknowledged, stop = {}, threading.Event()

        def write(writer):
            for i in range(2000):
                if stop.is_set():
                    return
                try:
                    fit(self.proxy, f"kept-{writer}-{i}", i)
                except DaemonError as error:
                    self.assertRegex(str(error), "^502")
                    continue
                acknowledged[f"kept-{writer}-{i}"] = i
                self.assertEqual(mark_of(self.proxy, f"kept-{writer}-{i}"), i)

        def await_models(count):
            deadline = time.monotonic() + 60
            while len(acknowledged) < count and time.monotonic() < deadline:
                time.sleep(0.005)

        victim = self.daemons[0]
        with ThreadPoolExecutor(4) as pool:
            writers = [pool.submit(write, writer) for writer in range(4)]
            await_models(100)
            victim.process.kill()
            await_models(len(acknowledged) + 100)
            stop.set()
        for writer in writers:
            writer.result()
        self.assertGreaterEqual(len(acknowledged), 200)
        self.assertEqual({name: mark_of(self.proxy, name) for name in acknowledged}, acknowledged)

        victim.stop()
        victim.command += ["--listen", f"127.0.0.1:{victim.port}"]
        victim.start()
        self.assertEqual({name: mark_of(victim.port, name) for name in acknowledged}, acknowledged)
