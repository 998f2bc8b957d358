"""How to reach the broker."""

import json
import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from ...drivers.settings import About, SettingError


@dataclass(frozen=True, kw_only=True)
class TlsSettings:
    ca_file: Annotated[
        Path | None, About("The authority that signed the broker's certificate. Default: the system's.")
    ] = None
    cert_file: Annotated[Path | None, About("This machine's certificate, if the broker asks for one.")] = None
    key_file: Annotated[Path | None, About("That certificate's key, with no passphrase.")] = None

    def __post_init__(self) -> None:
        if self.key_file and not self.cert_file:
            raise SettingError("cert_file", "missing, though `key_file` is set", "Add it, or remove `key_file`.")

    def context(self) -> ssl.SSLContext:
        for key, path in (("ca_file", self.ca_file), ("cert_file", self.cert_file), ("key_file", self.key_file)):
            if path:
                _check_readable(("tls", key), path)
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
        except ssl.SSLError:
            raise SettingError(("tls", "ca_file"), "holds no certificate", "Use a file in PEM form.") from None
        # Python 3.13 would refuse the home-made authorities that most sites have and that 3.11 accepts.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        try:
            if self.cert_file:
                context.load_cert_chain(self.cert_file, self.key_file, password="")
        except ssl.SSLError:
            advice = "Use a matching pair in PEM form, with no passphrase."
            raise SettingError(("tls", "cert_file"), "this certificate and its key do not load", advice) from None
        return context


@dataclass(frozen=True, kw_only=True)
class BrokerSettings:
    host: Annotated[str, About("The broker's name or address.")]
    port: Annotated[int | None, About("Default: 1883, or 8883 with `tls`.", 1, 65535)] = None
    version: Annotated[Literal["5", "3.1.1"], About("Only version 5 says when the broker refused a message.")] = "5"
    username: Annotated[str | None, About("The account on the broker.")] = None
    password_file: Annotated[Path | None, About("A file that holds the password and nothing else.")] = None
    client_id: Annotated[str | None, About("Default: the daemon's name and a token that is new at each start.")] = None
    tls: Annotated[
        TlsSettings | None, About("Encrypt, and verify the broker. `tls: {}` is enough for a public one.")
    ] = None

    def __post_init__(self) -> None:
        if not self.host or self.host.count(":") == 1 or any(char in self.host for char in "/ @"):
            raise SettingError("host", "not a host name or address", "Write the host alone, and the port as `port`.")
        if self.password_file and self.username is None:
            raise SettingError("username", "missing, though `password_file` is set", "Add `username:`.")
        if self.port == 8883 and not self.tls:
            raise SettingError("port", "8883 is the port for TLS, but `tls` is not set", "Add `tls: {}`, or use 1883.")

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (8883 if self.tls else 1883)

    def credentials(self) -> tuple[str | None, ssl.SSLContext | None]:
        """The password and the TLS context. Read at each connection, so that renewing them needs no restart."""
        password = _password(self.password_file) if self.password_file else None
        return password, self.tls.context() if self.tls else None


def _password(path: Path) -> str:
    """No error names the file, since the password itself may have been typed in place of its name."""
    advice = "Put the password in a file that this user may read, and name that file."
    try:
        content = path.read_bytes()
        password = content.decode(json.detect_encoding(content)).strip()
    except OSError as error:
        raise SettingError("password_file", f"cannot read the file: {error.strerror}", advice) from None
    except UnicodeError:
        raise SettingError("password_file", "the file is not UTF-8 text", "Save it as UTF-8.") from None
    if not password:
        raise SettingError("password_file", "the file is empty", "Put the password in it.")
    return password


def _check_readable(key: tuple[str, ...], path: Path) -> None:
    try:
        path.open("rb").close()
    except OSError as error:
        advice = "Check the path, and that this user may read it."
        raise SettingError(key, f"{path}: {error.strerror}", advice) from None
