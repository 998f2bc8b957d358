"""A fleet's own certificate authority."""

from collections.abc import Iterable
from datetime import UTC, datetime
from ipaddress import ip_address
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

# A board with no clock wakes in 1970, and nobody goes underground to renew a certificate. Trust ends by revocation.
ALWAYS = datetime(1969, 12, 31, tzinfo=UTC)
NEVER = datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)
PEM = serialization.Encoding.PEM
MAX_NAME_BYTES = 64


class Identity(NamedTuple):
    certificate: bytes
    key: bytes
    serial: int


def _name(common: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common)])


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host)


class Authority:
    def __init__(self, key: bytes | None = None) -> None:
        """A new one, unless its key is given. Raises `ValueError` if that is no such key."""
        loaded = (
            serialization.load_pem_private_key(key, None)
            if key is not None
            else ec.generate_private_key(ec.SECP256R1())
        )
        if not isinstance(loaded, ec.EllipticCurvePrivateKey):
            raise ValueError("not an elliptic-curve key")
        self._key = loaded
        self._subject = _name("@modegate fleet authority")

    def own_identity(self) -> Identity:
        usage = x509.KeyUsage(False, False, False, False, False, True, True, False, False)  # certificates and CRLs
        return self._sign(self._subject, self._key, x509.BasicConstraints(True, 0), usage)

    def client(self, account: str) -> Identity:
        """Good for clients only, so that a stolen gateway cannot pose as the broker."""
        return self._leaf(account, x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH]))

    def server(self, hosts: Iterable[str]) -> Identity:
        usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
        return self._leaf("@broker", usage, x509.SubjectAlternativeName(map(_alternative_name, hosts)))

    def revocation_list(self, serials: Iterable[int]) -> bytes:
        revoked = [x509.RevokedCertificateBuilder(serial, ALWAYS).build() for serial in serials]
        builder = x509.CertificateRevocationListBuilder(self._subject, ALWAYS, NEVER, revoked_certificates=revoked)
        return builder.sign(self._key, hashes.SHA256()).public_bytes(PEM)

    def _leaf(self, common: str, *extensions: x509.ExtensionType) -> Identity:
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        key = ec.generate_private_key(ec.SECP256R1())
        return self._sign(_name(common), key, x509.BasicConstraints(False, None), issuer, *extensions)

    def _sign(self, subject: x509.Name, key: ec.EllipticCurvePrivateKey, *extensions: x509.ExtensionType) -> Identity:
        serial = x509.random_serial_number()
        builder = x509.CertificateBuilder(self._subject, subject, key.public_key(), serial, ALWAYS, NEVER)
        for extension in (*extensions, x509.SubjectKeyIdentifier.from_public_key(key.public_key())):
            builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints | x509.KeyUsage))
        secret = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        return Identity(builder.sign(self._key, hashes.SHA256()).public_bytes(PEM), secret, serial)
