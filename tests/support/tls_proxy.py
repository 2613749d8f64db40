"""Ends TLS on loopback and passes the bytes on. It adds no header, so it is the least that a proxy can do."""

import asyncio
import ssl
import threading
from contextlib import contextmanager, suppress
from functools import partial


@contextmanager
def tls_proxy(certificate, port, to_port):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    certificate.configure_cert(context)
    with asyncio.Runner() as runner:
        server = runner.run(asyncio.start_server(partial(_relay, to_port), "127.0.0.1", port, ssl=context))
        loop = runner.get_loop()
        thread = threading.Thread(target=loop.run_forever)
        thread.start()
        try:
            yield
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            server.close()


async def _relay(to_port, from_client, to_client):
    with suppress(asyncio.CancelledError):
        from_site, to_site = await asyncio.open_connection("127.0.0.1", to_port)
        await asyncio.gather(_copy(from_client, to_site), _copy(from_site, to_client), return_exceptions=True)


async def _copy(reader, writer):
    try:
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()
    finally:
        writer.close()
