"""A function in AWS's own runtime client, on Lambda's Python, with nothing but its layers."""

import json
import queue
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from infra.building import PYTHON, install, lambda_python, uv

_PATIENCE_S = 240


class FunctionError(Exception):
    pass


@cache
def _what_lambda_brings() -> Path:
    pinned = uv("export", "--frozen", "--no-header", "--no-annotate", "--only-group=lambda-runtime")
    return install("runtime", pinned).folder / "python"


class Sandbox:
    """One instance of a function. `folders` are its code, and then its layers."""

    def __init__(
        self, handler: str, folders: Sequence[Path], environment: Mapping[str, str]
    ) -> None:
        python = lambda_python()
        assert python, f"these tests need Python {PYTHON}: `uv python install {PYTHON}` fetches it"
        self._scratch = tempfile.TemporaryDirectory()
        opt, self._log = Path(self._scratch.name, "opt"), Path(self._scratch.name, "log")
        _merge(folders[1:], opt)
        self._events: queue.Queue[bytes | None] = queue.Queue()
        self._results: queue.Queue[tuple[str, bytes]] = queue.Queue()
        self._turn = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self._runtime_api())
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

        given = {
            name: f"{opt}{value[4:]}" if value.startswith("/opt/") else value
            for name, value in environment.items()
        }
        given["AWS_LAMBDA_RUNTIME_API"] = f"127.0.0.1:{self._server.server_port}"
        given["PYTHONPATH"] = f"{folders[0]}:{opt / 'python'}:{_what_lambda_brings()}"
        command = [python, "-S", "-B", "-u", "-m", "awslambdaric", handler]
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                command, cwd=folders[0], env=given, stdout=log, stderr=log
            )

    def invoke(self, event: object) -> Any:
        with self._turn:
            self._events.put(json.dumps(event).encode())
            try:
                path, body = self._results.get(timeout=_PATIENCE_S)
            except queue.Empty:
                raise TimeoutError(self.log) from None
        if not path.endswith("/response"):
            raise FunctionError(json.loads(body))
        return json.loads(body)

    @property
    def log(self) -> str:
        return self._log.read_text()

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self._events.put(None)
        self._server.shutdown()
        self._server.server_close()
        self._scratch.cleanup()

    def _runtime_api(self) -> type[BaseHTTPRequestHandler]:
        events, results = self._events, self._results

        class RuntimeApi(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self) -> None:
                if (event := events.get()) is None:
                    self.close_connection = True
                    return
                self.send_response(200)
                self.send_header("Lambda-Runtime-Aws-Request-Id", str(time.time_ns()))
                self.send_header(
                    "Lambda-Runtime-Deadline-Ms", f"{time.time() + _PATIENCE_S:.0f}000"
                )
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(event)))
                self.end_headers()
                self.wfile.write(event)

            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers["Content-Length"]))
                self.send_response(202)
                self.send_header("Content-Length", "0")
                self.end_headers()
                results.put((self.path, body))

            def log_message(self, *_: object) -> None:
                pass

        return RuntimeApi


def _merge(layers: Sequence[Path], opt: Path) -> None:
    """As Lambda does: a later layer's file takes the place of an earlier one's."""
    (opt / "python").mkdir(parents=True)
    for layer in layers:
        for entry in [*layer.iterdir(), *layer.glob("python/*")]:
            if entry != layer / "python":
                link = opt / entry.relative_to(layer)
                link.unlink(missing_ok=True)
                link.symlink_to(entry)
