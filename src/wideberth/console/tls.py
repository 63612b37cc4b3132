"""The console's certificate: the user's own, or one that is made here and kept."""

import ssl
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from wideberth.console.hosts import Hosts, is_address
from wideberth.core.errors import InputError
from wideberth.core.files import OWNER_ONLY_FILE, write_atomically

CERTIFICATE_FILE, KEY_FILE = "certificate.pem", "certificate-key.pem"
LIFETIME = timedelta(days=820)
"""Apple's systems refuse any that lasts over 825 days."""
RENEW_WITHIN = timedelta(days=180)


@dataclass(frozen=True)
class Tls:
    context: ssl.SSLContext
    certificate: Path

    @classmethod
    def load(cls, certificate: Path, key: Path | None) -> Tls:
        """Without `key`, the certificate's file holds it too."""
        for path in filter(None, (certificate, key)):
            path.open("rb").close()  # OpenSSL's error would not say which file is missing
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            context.load_cert_chain(certificate, key, password="")  # with none, it would ask at the terminal
        except ssl.SSLError:
            raise InputError(
                f"{certificate}: give a certificate and its own private key, in PEM form and with no passphrase"
            ) from None
        return cls(context, certificate)

    @classmethod
    def self_signed(cls, folder: Path, hosts: Hosts) -> Tls:
        """The same from start to start, so that a browser that has accepted it does not warn again."""
        certificate, key = folder / CERTIFICATE_FILE, folder / KEY_FILE
        with suppress(OSError, ValueError, x509.ExtensionNotFound):
            if _is_still_good(x509.load_pem_x509_certificate(certificate.read_bytes()), hosts):
                return cls.load(certificate, key)
        _make(certificate, key, hosts)
        return cls.load(certificate, key)

    @property
    def fingerprint(self) -> str:
        """SHA-256, as browsers show it."""
        return x509.load_pem_x509_certificate(self.certificate.read_bytes()).fingerprint(hashes.SHA256()).hex(":")


def _is_still_good(certificate: x509.Certificate, hosts: Hosts) -> bool:
    """The machine's own name is not asked for: a container has a new one each time."""
    named = set(certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value)
    is_current = certificate.not_valid_before_utc <= datetime.now(UTC) < certificate.not_valid_after_utc - RENEW_WITHIN
    return is_current and named.issuperset(_alternative_names(hosts.given))


def _make(certificate_path: Path, key_path: Path, hosts: Hosts) -> None:
    key, start = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC) - timedelta(days=1)
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "Wideberth")])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(start + LIFETIME)
        .add_extension(x509.SubjectAlternativeName(_alternative_names(hosts.names)), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    write_atomically(key_path, secret, OWNER_ONLY_FILE)
    write_atomically(certificate_path, certificate.public_bytes(pem))


def _alternative_names(names: set[str]) -> list[x509.GeneralName]:
    return [
        x509.IPAddress(ip_address(name)) if is_address(name) else x509.DNSName(name)
        for name in sorted(names)
        if name.isascii()
    ]
