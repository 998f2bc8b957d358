"""`modegate fleet init`, `add` and `revoke`"""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from ..service.errors import InputError

BROKER_DIR = Path("/etc/mosquitto/modegate")
_TELL_BROKER = "Copy {0}/broker/acl and revoked.pem to the broker, and there run: systemctl reload mosquitto"


def add_commands(command: Callable[[str, str, Callable[[Namespace], None]], ArgumentParser]) -> None:
    init = command("init", "write a fleet's keys, certificates, YAML and Mosquitto configuration", _init)
    add = command("add", "write the keys of more gateways, and admit them", _add)
    revoke = command("revoke", "shut one gateway out", _revoke)
    for parser in (init, add, revoke):
        parser.add_argument("folder", type=Path, metavar="FOLDER", help="the fleet's folder")
    for parser in (init, add):
        parser.add_argument("names", nargs="+", metavar="GATEWAY", help="as in its `gateway:`")
    revoke.add_argument("name", metavar="GATEWAY")
    init.add_argument(
        "--broker", action="append", required=True, metavar="HOST", help="its name or address; repeat for its others"
    )
    init.add_argument("--port", type=int, default=8883, help="its port for TLS (default: %(default)s)")
    init.add_argument(
        "--broker-dir", type=Path, default=BROKER_DIR, metavar="DIR", help="where its files go (default: %(default)s)"
    )


def _init(arguments: Namespace) -> None:
    from ..field.fleet_folder import FleetFolder

    if not 0 < arguments.port < 65536:
        raise InputError("--port: use 1 to 65535.")
    folder = arguments.folder
    FleetFolder.create(folder, arguments.broker, arguments.port, arguments.broker_dir, arguments.names)
    print(f"""\
Wrote {folder}. Give each machine its own part and no other, readable by the daemon that uses it:
  broker/         to {arguments.broker_dir}, and modegate-fleet.conf to Mosquitto's conf.d
  aggregator/     to /etc/modegate on the aggregator
  gateways/NAME/  to /etc/modegate on that gateway; then put the keys of fleet.yaml in its gateway.yaml
  control-room/   to the client that reads the readings
  authority/      stays here, and is needed to add or revoke a gateway""")


def _add(arguments: Namespace) -> None:
    from ..field.fleet_folder import FleetFolder

    FleetFolder.open(arguments.folder).add(arguments.names)
    for name in arguments.names:
        print(f"Wrote {arguments.folder}/gateways/{name}, for /etc/modegate on that gateway.")
    print(_TELL_BROKER.format(arguments.folder))


def _revoke(arguments: Namespace) -> None:
    from ..field.fleet_folder import FleetFolder

    FleetFolder.open(arguments.folder).revoke(arguments.name)
    print(f"{arguments.name} is shut out once the broker knows. {_TELL_BROKER.format(arguments.folder)}")
