"""Connections between this machine and the lab machine, which has no network, through two files that both see."""

import itertools
import os
import socket
import struct
import threading
import time
from contextlib import suppress

from tests.labs.nomad.network import in_background

_HEADER = struct.Struct("!iHI")  # the connection, the port if this opens it, and the length; 0 and 0 end it
_POLL_SECONDS = 0.05


class Tunnel:
    """The other end can reach only `ports` of this end's loopback."""

    def __init__(self, folder, ports, *, is_guest):
        inward, outward = ("to-guest", "to-host") if is_guest else ("to-host", "to-guest")
        self._input = os.open(folder / inward, os.O_RDONLY | os.O_CREAT)
        self._output = (folder / outward).open("wb")
        self._numbers = itertools.count(-1, -1) if is_guest else itertools.count(1)
        self.ports, self._connections, self._listeners = set(ports), {}, []
        self._sending, self._is_open = threading.Lock(), True
        self._receiver = in_background(self._receive)

    def close(self):
        self._is_open = False
        self._receiver.join()
        for each in [*self._listeners, *self._connections.values()]:
            with suppress(OSError), each:
                each.shutdown(socket.SHUT_RDWR)
        with self._sending:
            self._output.close()
        os.close(self._input)

    def listen(self, port, to_port):
        """Gives the port here that leads to `to_port` there."""
        self._listeners.append(listener := socket.create_server(("127.0.0.1", port)))
        in_background(self._accept, listener, to_port)
        return listener.getsockname()[1]

    def connect(self, to_port):
        near, far = socket.socketpair()
        self._carry(far, to_port)
        return near

    def _accept(self, listener, to_port):
        with suppress(OSError):
            while True:
                self._carry(listener.accept()[0], to_port)

    def _carry(self, connection, to_port):
        number = next(self._numbers)
        self._connections[number] = connection
        self._send(number, to_port)
        in_background(self._copy, number, connection)

    def _copy(self, number, connection):
        with suppress(OSError), connection:
            while data := connection.recv(2**16):
                self._send(number, data=data)
        self._send(number)

    def _send(self, number, port=0, data=b""):
        with self._sending:
            if self._is_open:
                self._output.write(_HEADER.pack(number, port, len(data)) + data)
                self._output.flush()

    def _receive(self):
        with suppress(EOFError):
            while True:
                number, port, length = _HEADER.unpack(self._read(_HEADER.size))
                self._deliver(number, port, self._read(length))

    def _deliver(self, number, port, data):
        try:
            if port in self.ports:
                self._connections[number] = socket.create_connection(("127.0.0.1", port))
                in_background(self._copy, number, self._connections[number])
            elif data:
                self._connections[number].sendall(data)
            else:
                self._connections[number].shutdown(socket.SHUT_RDWR)
        except (OSError, KeyError):
            if port:
                self._send(number)

    def _read(self, length):
        data = b""
        while len(data := data + os.read(self._input, length - len(data))) < length:
            if not self._is_open:
                raise EOFError
            time.sleep(_POLL_SECONDS)
            os.fstat(self._input)  # so that the machine learns the file's new size
        return data
