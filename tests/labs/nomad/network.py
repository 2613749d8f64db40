"""Ways into and out of a lab's network. A socket stays in the network where it was made."""

import ctypes
import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

_NETWORK_NAMESPACE = 0x40000000


class Network:
    def __init__(self, pid):
        self._maker = ThreadPoolExecutor(1, initializer=_enter, initargs=[pid])

    def socket(self):
        return self._maker.submit(socket.socket).result()

    def close(self):
        self._maker.shutdown()


def _enter(pid):
    """Moves only the calling thread."""
    descriptor = os.open(f"/proc/{pid}/ns/net", os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).setns(descriptor, _NETWORK_NAMESPACE):
            raise OSError(ctypes.get_errno(), "cannot enter the lab's network")
    finally:
        os.close(descriptor)


class Forwarder:
    """Passes connections from one loopback to another. While `cut`, it drops them, as an outage would."""

    def __init__(self, listener, port, make_socket, to_port):
        listener.bind(("127.0.0.1", port))
        listener.listen()
        self.port, self.cut = listener.getsockname()[1], False
        self._listener, self._make_socket, self._to_port = listener, make_socket, to_port
        in_background(self._accept)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                in_background(self._relay, self._listener.accept()[0])

    def _relay(self, near):
        with suppress(OSError, RuntimeError), near, self._make_socket() as far:
            far.connect(("127.0.0.1", self._to_port))
            answers = in_background(self._copy, far, near)
            self._copy(near, far)
            answers.join()

    def _copy(self, source, target):
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (data := source.recv(2**18)) and not self.cut:
                target.sendall(data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)


def in_background(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread
