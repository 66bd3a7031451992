"""`roadwatch serve --https`, as a phone meets it."""

import re
import ssl
import subprocess
import urllib.error
import urllib.request
from contextlib import contextmanager
from hashlib import sha256
from ipaddress import ip_address

import ifaddr
import pytest
from cryptography import x509
from cryptography.x509.verification import PolicyBuilder, Store, VerificationError

from roadwatch.errors import BadInput
from roadwatch.local import certificates
from roadwatch.local.certificates import local_certificate
from tests.support.processes import ROADWATCH


@contextmanager
def serving_https():
    command = [*ROADWATCH, "serve", "--https", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = "".join(process.stderr.readline() for _ in range(3))
            yield re.search(r"https://127.0.0.1:\d+", said)[0], said
        finally:
            process.kill()


def get(url, context):
    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
    with urllib.request.build_opener(*handlers).open(url, timeout=60) as reply:
        return reply.read()


def verify(made, address):
    server = x509.load_pem_x509_certificate(made.server.read_bytes())
    policy = PolicyBuilder().store(Store([x509.load_der_x509_certificate(made.authority)]))
    policy.build_server_verifier(x509.IPAddress(ip_address(address))).verify(server, [])


def test_a_phone_that_installs_the_authority_trusts_the_server():
    with serving_https() as (url, said):
        with pytest.raises(urllib.error.URLError, match="CERTIFICATE_VERIFY_FAILED"):
            get(f"{url}/v1/health", ssl.create_default_context())

        authority = get(f"{url}/authority.crt", ssl._create_unverified_context())
        assert sha256(authority).digest().hex(":").upper() in said

        trusting = ssl.create_default_context(cadata=authority)
        trusting.verify_flags |= ssl.VERIFY_X509_STRICT
        assert b"ok" in get(f"{url}/v1/health", trusting)
        assert "--host 0.0.0.0" in said


def test_the_authority_outlasts_a_change_of_address(tmp_path):
    first = local_certificate(tmp_path / "https", "192.168.1.20")
    second = local_certificate(tmp_path / "https", "10.0.0.7")
    assert first.authority == second.authority
    verify(second, "10.0.0.7")
    assert {path.stat().st_mode & 0o777 for path in (tmp_path / "https").iterdir()} == {0o600}


def test_listening_everywhere_names_each_private_address(tmp_path, monkeypatch):
    ips = [ifaddr.IP(ip, 24, "eth") for ip in ("127.0.0.1", "192.168.1.20", "203.0.113.9")]
    ips.append(ifaddr.IP(("fe80::1", 0, 2), 64, "eth"))
    monkeypatch.setattr(ifaddr, "get_adapters", lambda: [ifaddr.Adapter("eth", "eth", ips)])
    made = local_certificate(tmp_path, "0.0.0.0")
    assert made.addresses == [ip_address("192.168.1.20")]
    verify(made, "127.0.0.1")
    verify(made, "192.168.1.20")


def test_the_authority_cannot_vouch_for_a_public_address(tmp_path, monkeypatch):
    with pytest.raises(BadInput, match="--certificate"):
        local_certificate(tmp_path, "203.0.113.9")
    monkeypatch.setattr(certificates, "_is_private", lambda _: True)
    with pytest.raises(VerificationError, match="constraint"):
        verify(local_certificate(tmp_path, "203.0.113.9"), "203.0.113.9")


def test_a_damaged_authority_is_named_and_not_replaced(tmp_path):
    (tmp_path / "authority.pem").write_text("half a file")
    with pytest.raises(BadInput, match=r"authority\.pem is damaged"):
        local_certificate(tmp_path, "127.0.0.1")
    assert (tmp_path / "authority.pem").read_text() == "half a file"
