"""A real MySQL server in a scratch folder, on loopback."""

import getpass
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pymysql

_TOOLS = Path(__file__).parents[2] / ".tools/mysql/bin"


def find_mysqld() -> str | None:
    return shutil.which("mysqld", path=_TOOLS) or shutil.which("mysqld")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class MysqlServer:
    """`options` are more of mysqld's. Its root has no password."""

    def __init__(self, folder: Path, *options: str) -> None:
        self.port = free_port()
        self.url = f"mysql://root@127.0.0.1:{self.port}"
        self._log = folder / "mysql.log"
        self._command = [
            find_mysqld() or "mysqld",
            "--no-defaults",
            f"--datadir={folder / 'data'}",
            f"--user={getpass.getuser()}",
            f"--log-error={self._log}",
            "--innodb-redo-log-capacity=32M",
        ]
        subprocess.run([*self._command, "--initialize-insecure"], check=True)
        self._command += [
            "--bind-address=127.0.0.1",
            f"--port={self.port}",
            "--socket=mysql.sock",
            "--mysqlx=OFF",
            "--performance-schema=OFF",
            "--skip-log-bin",
            *options,
        ]
        self.start()

    def start(self) -> None:
        self._process = subprocess.Popen(self._command)
        deadline = time.monotonic() + 120
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                return run_sql(self.url, "SELECT 1")
            except pymysql.OperationalError:
                time.sleep(0.1)
        self.kill()
        raise RuntimeError(f"MySQL did not start:\n{self._log.read_text()}")

    def kill(self) -> None:
        """As a crash would."""
        self._process.kill()
        self._process.wait()


def run_sql(server_url: str, statement: str) -> None:
    port = int(server_url.rpartition(":")[2])
    with pymysql.connect(host="127.0.0.1", port=port, user="root", ssl_disabled=True) as connection:
        connection.query(statement)
