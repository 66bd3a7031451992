"""The real command, as a process that a test may kill."""

import os
import re
import subprocess
import sys
import threading

ROADWATCH = [sys.executable, "-m", "roadwatch"]


class ServerProcess:
    """`roadwatch serve` on the store that the environment names. It keeps its port if restarted."""

    def __init__(self, **environment: str) -> None:
        self._environment, self._port = {**os.environ, **environment}, "0"
        self.start()

    def start(self) -> None:
        command = [*ROADWATCH, "serve", "--port", self._port]
        self.process = subprocess.Popen(
            command, env=self._environment, stderr=subprocess.PIPE, text=True
        )
        assert self.process.stderr is not None
        first_line = self.process.stderr.readline()
        found = re.search(r"http://127.0.0.1:(\d+)", first_line)
        assert found, first_line + self.process.stderr.read()
        self.url, self._port = found[0], found[1]
        threading.Thread(target=self.process.stderr.read, daemon=True).start()  # or it would fill

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def __enter__(self) -> ServerProcess:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
