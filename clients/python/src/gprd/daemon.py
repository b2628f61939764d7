"""A private daemon, for the length of a `with` block."""

import os
import re
import secrets
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from gprd.client import Client
from gprd.connection import GprdError

START_SECONDS, STOP_SECONDS = 300, 40


def _await_url(process: subprocess.Popen[bytes], log: Path) -> str:
    deadline = time.monotonic() + START_SECONDS
    while not (ready := re.search(r"listening on (http://[\d.]+:\d+)\D", log.read_text(errors="replace"))):
        if process.poll() is not None or time.monotonic() > deadline:
            raise GprdError(f"gprd did not start: {log.read_text(errors='replace')[-600:]}", "not_started")
        time.sleep(0.005)
    return ready[1]


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def local(*flags: str, binary: str | os.PathLike[str] | None = None) -> Iterator[Client]:
    """Runs gprd with a token of its own and an empty state directory, which goes when the block ends.

    Inside the block $GPRD_URL and $GPRD_TOKEN point to it, so estimators and samplers use it too.
    `binary` defaults to $GPRD_BINARY, and then to gprd on the PATH.
    """
    program = binary or os.environ.get("GPRD_BINARY") or shutil.which("gprd")
    if not program:
        raise FileNotFoundError("gprd is not on the PATH; install it, or set GPRD_BINARY to the program")
    with tempfile.TemporaryDirectory(prefix="gprd-") as folder:
        log, token_file, token = Path(folder, "log"), Path(folder, "token"), secrets.token_hex(32)
        token_file.touch(0o600)
        token_file.write_text(token)
        command = [os.fspath(program), "--listen", "127.0.0.1:0", "--state-dir", f"{folder}/state"]
        with log.open("wb") as out:
            # In a session of its own, so that Ctrl-C cancels a call and leaves the daemon running.
            process = subprocess.Popen(
                [*command, "--token-file", str(token_file), *flags],
                stdout=out,
                stderr=out,
                start_new_session=True,
            )
        try:
            url = _await_url(process, log)
            with _environment({"GPRD_URL": url, "GPRD_TOKEN": token}):
                yield Client(url, token)
        finally:
            process.terminate()
            try:
                process.wait(STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
