"""Listens on a port and runs the application."""

import socket
import ssl
import sys
from pathlib import Path

import uvicorn

from roadwatch.errors import BadInput
from roadwatch.local.site import application
from roadwatch.town import Town


class Server:
    """Holds its port from the start, so that `url` is known even for port 0."""

    def __init__(
        self,
        town: Town,
        host: str = "127.0.0.1",
        port: int = 8000,
        certificate: Path | None = None,
        private_key: Path | None = None,
        authority: bytes | None = None,
    ) -> None:
        config = uvicorn.Config(
            application(town, authority),
            ssl_certfile=certificate,
            ssl_keyfile=private_key,
            log_level="warning",
            access_log=False,  # its lines would hold tokens and positions
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=10,
        )
        try:
            config.load()
        except ssl.SSLError:
            raise BadInput("the certificate and its private key must be a pair, in PEM") from None
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            self._socket = socket.create_server((host, port), family=family, backlog=2048)
        except OSError as error:
            cause = str(error.strerror).partition(" (")[0]
            raise BadInput(f"cannot listen on {host} port {port}: {cause}") from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._uvicorn = uvicorn.Server(config)
        address = f"[{host}]" if ":" in host else host
        self.url = (
            f"{'https' if certificate else 'http'}://{address}:{self._socket.getsockname()[1]}"
        )

    def run(self) -> None:
        """Serve until a signal, or `stop` from another thread."""
        # A request waits this long behind fusion after each database call. The default is 5 ms.
        sys.setswitchinterval(0.0005)
        with self._socket:
            self._uvicorn.run(sockets=[self._socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True
