"""MySQL as RDS offers it: with a certificate from its own authority, and a password in a secret."""

import secrets
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import pymysql
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.mysql import MysqlServer

HOST = "localhost"
USER = "roadwatch"


class TlsMysql:
    def __init__(self, folder: Path, name: str) -> None:
        self.authority = folder / "authority.pem"
        _issue_certificates(folder)
        self.server = MysqlServer(
            folder,
            f"--ssl-cert={folder / 'server.pem'}",
            f"--ssl-key={folder / 'server.key'}",
            "--innodb-flush-log-at-trx-commit=0",
        )
        self.url = f"{self.server.url}/{name}"  # for root
        self.sql(f"CREATE DATABASE {name}")
        self.sql(f"CREATE USER {USER} REQUIRE SSL")
        self.sql(f"GRANT ALL ON {name}.* TO {USER}")

    def sql(self, statement: str) -> list[Any]:
        root = pymysql.connect(
            host="127.0.0.1", port=self.server.port, user="root", ssl_disabled=True, autocommit=True
        )
        with root, root.cursor() as cursor:
            cursor.execute(statement)
            return list(cursor.fetchall())

    def new_login(self) -> dict[str, str]:
        password = secrets.token_urlsafe() + ":%?#"
        self.sql(f"ALTER USER {USER} IDENTIFIED BY '{password}'")
        return {"username": USER, "password": password}

    def drop_connections(self) -> int:
        found = self.sql(f"SELECT id FROM information_schema.processlist WHERE user = '{USER}'")
        for (connection,) in found:
            self.sql(f"KILL {connection}")
        return len(found)


def _issue_certificates(folder: Path) -> None:
    authority_key, server_key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    issuer, now = x509.Name.from_rfc4514_string("CN=Test authority"), datetime.now(UTC)

    def issue(name: x509.Name, key: ec.EllipticCurvePrivateKey, says: x509.ExtensionType) -> bytes:
        life = (now - timedelta(days=1), now + timedelta(days=1))
        draft = x509.CertificateBuilder(
            issuer, name, key.public_key(), x509.random_serial_number(), *life
        )
        signed = draft.add_extension(says, critical=False).sign(authority_key, hashes.SHA256())
        return signed.public_bytes(serialization.Encoding.PEM)

    server = x509.Name.from_rfc4514_string(f"CN={HOST}")
    files = {
        "authority.pem": issue(issuer, authority_key, x509.BasicConstraints(True, None)),
        "server.pem": issue(server, server_key, x509.SubjectAlternativeName([x509.DNSName(HOST)])),
        "server.key": server_key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        ),
    }
    for name, content in files.items():
        (folder / name).write_bytes(content)
