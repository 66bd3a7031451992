"""HTTPS on a private network, where no public authority gives certificates.

Phones trust one small authority of the server's own, once. It may vouch only for private
addresses, so whoever steals its key cannot pose as a public site to those phones.
"""

import secrets
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from pathlib import Path

import ifaddr
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from roadwatch.errors import BadInput

Address = IPv4Address | IPv6Address

PRIVATE_NETWORKS = [
    ip_network(network)
    for network in (
        *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "127.0.0.0/8"),
        *("fc00::/7", "::1/128"),
    )
]
AUTHORITY_DAYS = 3650
SERVER_DAYS = 800  # iOS refuses more than 825


@dataclass(frozen=True)
class LocalCertificate:
    server: Path  # the certificate with its key, in PEM
    authority: bytes  # what a phone installs, in DER
    fingerprint: str  # of the authority, by SHA-256
    addresses: list[Address]  # those at which another machine can reach the server


def local_certificate(folder: Path, host: str) -> LocalCertificate:
    """A new certificate for today's addresses, from the authority that `folder` keeps."""
    addresses = _addresses(host)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        authority, authority_key = _authority(folder / "authority.pem")
        key = ec.generate_private_key(ec.SECP256R1())
        names = [x509.DNSName("localhost"), *map(x509.IPAddress, addresses)]
        signer = x509.AuthorityKeyIdentifier.from_issuer_public_key(authority_key.public_key())
        certificate = (
            _draft(_named("roadwatch server"), authority.subject, key, SERVER_DAYS)
            .add_extension(x509.SubjectAlternativeName(names), critical=False)
            .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
            .add_extension(signer, critical=False)
            .sign(authority_key, hashes.SHA256())
        )
        _write(folder / "server.pem", certificate, key)
    except OSError as error:
        raise BadInput(f"cannot keep certificates in {folder}: {error.strerror}") from None
    return LocalCertificate(
        folder / "server.pem",
        authority.public_bytes(serialization.Encoding.DER),
        authority.fingerprint(hashes.SHA256()).hex(":").upper(),
        [address for address in addresses if not address.is_loopback],
    )


def _addresses(host: str) -> list[Address]:
    try:
        given = ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        raise BadInput("--https needs --host to be an address, as 0.0.0.0") from None
    if not given.is_unspecified:
        if not _is_private(given):
            raise BadInput(f"--https is for private addresses: for {host}, give --certificate")
        return [given]
    own = {
        ip_address(each.ip if isinstance(each.ip, str) else each.ip[0])
        for adapter in ifaddr.get_adapters()
        for each in adapter.ips
    }
    return sorted((it for it in own if it.version == given.version and _is_private(it)), key=int)


def _is_private(address: Address) -> bool:
    return any(address in network for network in PRIVATE_NETWORKS)


def _authority(path: Path) -> tuple[x509.Certificate, ec.EllipticCurvePrivateKey]:
    if not path.exists():
        _write(path, *_new_authority())
    try:
        certificate = x509.load_pem_x509_certificate(path.read_bytes())
        key = serialization.load_pem_private_key(path.read_bytes(), password=None)
        expired = certificate.not_valid_after_utc < datetime.now(UTC)
        if isinstance(key, ec.EllipticCurvePrivateKey) and not expired:
            return certificate, key
    except ValueError:
        pass
    raise BadInput(f"{path} is damaged or has expired: delete it, and have phones trust a new one")


def _new_authority() -> tuple[x509.Certificate, ec.EllipticCurvePrivateKey]:
    key = ec.generate_private_key(ec.SECP256R1())
    name = _named(f"roadwatch authority {secrets.token_hex(3)}")
    permitted = [x509.DNSName("localhost"), *map(x509.IPAddress, PRIVATE_NETWORKS)]
    signing_only = x509.KeyUsage(
        digital_signature=False,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=True,
        crl_sign=True,
        encipher_only=False,
        decipher_only=False,
    )
    certificate = (
        _draft(name, name, key, AUTHORITY_DAYS)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(signing_only, critical=True)
        .add_extension(x509.NameConstraints(permitted, excluded_subtrees=None), critical=True)
        .sign(key, hashes.SHA256())
    )
    return certificate, key


def _draft(
    subject: x509.Name, issuer: x509.Name, key: ec.EllipticCurvePrivateKey, days: int
) -> x509.CertificateBuilder:
    start = datetime.now(UTC) - timedelta(days=1)  # a phone's clock may be behind
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(issuer)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(start + timedelta(days=days))
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _named(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _write(path: Path, certificate: x509.Certificate, key: ec.EllipticCurvePrivateKey) -> None:
    """Whole or not at all, and readable by its owner alone."""
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as partial:
        partial.write(certificate.public_bytes(pem) + secret)
    Path(partial.name).replace(path)
