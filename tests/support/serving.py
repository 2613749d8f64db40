"""This test's database, served on a loopback port. Unlike `live_server`, it stays within the test's transaction."""

import threading
from contextlib import contextmanager
from wsgiref.simple_server import WSGIRequestHandler, make_server

from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished, request_started
from django.db import close_old_connections, connections


class QuietHandler(WSGIRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def served():
    """Gives the URL. It takes one request at a time."""
    connection = connections["default"]

    def serve():
        connections["default"] = connection
        server.serve_forever(0.02)

    connection.inc_thread_sharing()
    application = WSGIHandler()

    def keep_connection(environ, respond):
        for signal in (request_started, request_finished):  # the test client connects them again
            signal.disconnect(close_old_connections)
        return application(environ, respond)

    with make_server("127.0.0.1", 0, keep_connection, handler_class=QuietHandler) as server:
        thread = threading.Thread(target=serve)
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
            thread.join()
            connection.dec_thread_sharing()
            for signal in (request_started, request_finished):
                signal.connect(close_old_connections)
