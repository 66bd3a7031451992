"""A real server in a thread."""

import threading
from contextlib import contextmanager

from roadwatch.client import Client
from roadwatch.local.server import Server


@contextmanager
def serving(town, **options):
    """Gives the URL of `roadwatch serve`, with its worker, on a free loopback port."""
    server = Server(town, port=0, **options)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        if not options:
            Client(server.url).call("GET", "/v1/health")
        yield server.url
    finally:
        server.stop()
        thread.join()
