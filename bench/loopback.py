"""The least that moving a body costs: bytes to another process over a bare socket, and one byte back."""

import socket
import subprocess
import sys
from typing import Self


class Loopback:
    def __init__(self, size: int) -> None:
        self.payload = bytes(size + 1)
        with socket.create_server(("127.0.0.1", 0)) as server:
            arguments = map(str, (server.getsockname()[1], len(self.payload)))
            self.process = subprocess.Popen([sys.executable, "-S", __file__, *arguments])
            self.socket = server.accept()[0]
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def round_trip(self) -> None:
        self.socket.sendall(self.payload)
        self.socket.recv(1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.socket.close()
        self.process.wait()


def acknowledge(port: int, size: int) -> None:
    room = bytearray(size)
    with socket.create_connection(("127.0.0.1", port)) as connection:
        while connection.recv_into(room, size, socket.MSG_WAITALL):
            connection.sendall(b"\0")


if __name__ == "__main__":
    acknowledge(*map(int, sys.argv[1:]))
