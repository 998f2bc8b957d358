"""A fleet's keys and configuration, as one folder with a part for each machine."""

import os
import re
import secrets
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path

from ...drivers.settings import SettingError
from ..federation.key_files import KEY_BYTES, key_text
from ..federation.signing import Signer
from ..gateway.settings import check_name
from ..service.errors import InputError
from ..service.files import read_state, write_state
from ..service.text import quoted, suggest
from . import fleet_texts as texts
from .fleet_authority import MAX_NAME_BYTES, Authority, Identity

FORMAT = 1
_HOST_NAME = re.compile(r"(?=.{1,253}$)[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*", re.ASCII | re.IGNORECASE)


@dataclass
class Roster:
    host: str
    port: int
    public_key: str
    #: The serial number of each one's certificate.
    gateways: dict[str, int] = field(default_factory=dict)
    revoked: list[int] = field(default_factory=list)


class FleetFolder:
    def __init__(self, folder: Path, authority: Authority, certificate: bytes, roster: Roster) -> None:
        self.folder = folder
        self._authority = authority
        self._certificate = certificate
        self._roster = roster

    @classmethod
    def create(
        cls, folder: Path, hosts: Sequence[str], port: int, installed: Path, names: Sequence[str]
    ) -> "FleetFolder":
        """`installed` is where the broker's files will be on its machine. Clients dial the first of `hosts`."""
        for host in hosts:
            _check_host(host)
        _check_names(names, ())
        if folder.exists() and any(folder.iterdir()):
            raise InputError(
                f"{folder}: not empty. Name a new folder, or use `modegate fleet add` for one more gateway."
            )
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o700)
        authority, secret = Authority(), secrets.token_bytes(KEY_BYTES)
        own = authority.own_identity()
        fleet = cls(folder, authority, own.certificate, Roster(hosts[0], port, Signer(secret).public_key.hex()))
        fleet._write_identity("authority", "ca", own)
        fleet._write_identity("broker", "broker", authority.server(hosts))
        fleet._write("broker/modegate-fleet.conf", texts.mosquitto_conf(port, str(installed.absolute())).encode())
        fleet._write_identity("aggregator", "aggregator", authority.client(texts.AGGREGATOR))
        fleet._write("aggregator/signing.key", key_text("secret", secret).encode())
        fleet._write("aggregator/aggregator.yaml", texts.aggregator_yaml(hosts[0], port).encode())
        fleet._write_identity("control-room", "control-room", authority.client(texts.CONTROL_ROOM))
        fleet.add(names)
        return fleet

    @classmethod
    def open(cls, folder: Path) -> "FleetFolder":
        home = folder / "authority"
        try:
            authority, certificate = Authority((home / "ca.key").read_bytes()), (home / "ca.pem").read_bytes()
            stored = read_state(home / "fleet.json", FORMAT) or {}
            del stored["version"]
            return cls(folder, authority, certificate, Roster(**stored))
        except (FileNotFoundError, NotADirectoryError, KeyError, TypeError, ValueError):
            advice = "Name the folder that `modegate fleet init` wrote, with its `authority` inside."
            raise InputError(f"{folder}: not a fleet's folder, or damaged. {advice}") from None

    def add(self, names: Sequence[str]) -> None:
        roster = self._roster
        _check_names(names, tuple(roster.gateways))
        for name in names:
            identity, part = self._authority.client(name), f"gateways/{name}"
            roster.gateways[name] = identity.serial
            self._write_identity(part, "gateway", identity)
            self._write(f"{part}/aggregator.pub", key_text("public", bytes.fromhex(roster.public_key)).encode())
            self._write(f"{part}/fleet.yaml", texts.gateway_yaml(name, roster.host, roster.port).encode())
        self._write_roster()

    def revoke(self, name: str) -> None:
        """The ACL silences it at once. The revocation list keeps its certificate out if the name is given again."""
        roster = self._roster
        if name not in roster.gateways:
            advice = suggest(name, roster.gateways) if roster.gateways else "It has none."
            raise InputError(f"{self.folder}: the fleet has no gateway named {quoted(name)}. {advice}")
        roster.revoked.append(roster.gateways.pop(name))
        self._write_roster()
        shutil.rmtree(self.folder / "gateways" / name, ignore_errors=True)

    def _write_roster(self) -> None:
        write_state(self.folder / "authority/fleet.json", FORMAT, vars(self._roster))
        self._write("broker/acl", texts.acl(self._roster.gateways).encode())
        self._write("broker/revoked.pem", self._authority.revocation_list(self._roster.revoked))

    def _write_identity(self, part: str, stem: str, identity: Identity) -> None:
        self._write(f"{part}/ca.pem", self._certificate)
        self._write(f"{part}/{stem}.pem", identity.certificate)
        self._write(f"{part}/{stem}.key", identity.key)

    def _write(self, name: str, content: bytes) -> None:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        mode = 0o600 if path.suffix == ".key" else 0o644
        with open(path, "wb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
            file.write(content)


def _check_host(host: str) -> None:
    try:
        ip_address(host)
    except ValueError:
        if not _HOST_NAME.fullmatch(host):
            advice = "Write the name or address alone, and the port as --port."
            raise InputError(f"--broker: {quoted(host)} is not a host name or address. {advice}") from None


def _check_names(names: Sequence[str], taken: Sequence[str]) -> None:
    known = {name.casefold() for name in taken}  # the folder may be carried on a stick that ignores case
    for name in names:
        try:
            check_name("gateway", name)
        except SettingError as error:
            raise InputError(f"{quoted(name)}: {error.cause}. {error.suggestion}") from None
        if name != name.strip():
            raise InputError(f"{quoted(name)}: Mosquitto would ignore its last space. Remove it.")
        if len(name.encode()) > MAX_NAME_BYTES:
            raise InputError(f"{quoted(name)}: a certificate holds a name of {MAX_NAME_BYTES} bytes. Shorten it.")
        if name.casefold() in known:
            raise InputError(
                f"{quoted(name)}: the fleet has this gateway already. To replace its keys, revoke it first."
            )
        known.add(name.casefold())
