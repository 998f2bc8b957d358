"""A fleet as `modegate fleet init` sets it up: Mosquitto with TLS and the ACL, an aggregator, and stand-in gateways."""

import asyncio
import getpass
import re
import secrets
import sys
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager, closing
from pathlib import Path

import yaml

from modegate.agent.aggregator.store import Store
from modegate.agent.federation import topics
from modegate.agent.federation.key_files import read_key
from modegate.agent.federation.local import work
from modegate.agent.federation.participant import Participant
from modegate.agent.field.fleet_folder import FleetFolder
from modegate.agent.scheduling.state_vectors import LAYOUT
from modegate.agent.service.control_client import ask
from modegate.agent.service.errors import UserError
from modegate.agent.service.mqtt_connection import Message
from modegate.agent.service.mqtt_session import Session
from modegate.agent.service.mqtt_settings import BrokerSettings, TlsSettings
from modegate.agent.service.tasks import stop

from .mosquitto import Mosquitto
from .waiting import PATIENCE_S, eventually


def broker_settings(part, port):
    """For the client whose files are in the folder `part`."""
    key = next(path for path in part.glob("*.key") if path.with_suffix(".pem").exists())
    tls = TlsSettings(ca_file=part / "ca.pem", cert_file=key.with_suffix(".pem"), key_file=key)
    return BrokerSettings(host="127.0.0.1", port=port, tls=tls)


@asynccontextmanager
async def running_session(settings):
    session = Session(settings, secrets.token_hex(8), None, Counter())
    running = asyncio.create_task(session.run())
    try:
        yield session
    finally:
        await stop([running])


def memory_mib(pid):
    """The most that it has had resident."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


class Process:
    """A child that can be killed and started again."""

    def __init__(self, log, *arguments, python=sys.executable):
        self.log = log
        self._command = python, *arguments
        self.child = None

    async def start(self):
        with self.log.open("a") as log:
            self.child = await asyncio.create_subprocess_exec(*self._command, stdout=log, stderr=log)

    async def kill(self):
        self.child.kill()
        await self.child.wait()

    async def __aenter__(self):
        await self.start()
        return self

    async def __aexit__(self, *_):
        if self.child.returncode is None:
            self.child.terminate()
        await self.child.wait()


class StandIn:
    """A gateway's end of the rounds, with `learner` for a daemon. It says nothing in the phase named by `holds_up`."""

    def __init__(self, session, part, learner, layout=LAYOUT):
        self.learner = learner
        self.participant = Participant(part.name, layout, read_key("key", part / "aggregator.pub", "public"))
        self.holds_up = None
        self.session = session
        for topic in (topics.to_gateway(part.name), topics.CALL):
            session.subscribe(topic, self._received)

    def hold_up(self, phase):
        self.holds_up = phase
        self._work()

    def send(self, payload):
        self.session.notify(Message(topics.from_gateway(self.participant.name), payload))

    def _received(self, message):
        self.participant.receive(message.payload)
        self._work()

    def _work(self):
        due = {"reporting": self.participant.report_due, "training": self.participant.order_due}
        if not due.get(self.holds_up):
            for payload in work(self.participant, self.learner):
                self.send(payload)


class Fleet(AsyncExitStack):
    """`settings` is the aggregator's YAML, which is written anew for each start."""

    def __init__(self, folder, names, **rounds):
        super().__init__()
        self.folder = folder
        self.broker = Mosquitto(folder / "mosquitto")
        self.keys = folder / "keys"
        FleetFolder.create(self.keys, ["127.0.0.1"], self.broker.port, self.keys / "broker", names)
        listener = f"listener {self.broker.port}"
        written = (self.keys / "broker/modegate-fleet.conf").read_text().replace(listener, f"{listener} 127.0.0.1")
        system = f"user {getpass.getuser()}\npersistence_location {self.broker.folder}/\n"
        (self.broker.folder / "mosquitto.conf").write_text(system + written)
        self.config = self.keys / "aggregator/aggregator.yaml"
        self.state_dir = folder / "aggregator-state"
        own = {"state_dir": str(self.state_dir), "rounds": rounds, "page": {"enabled": False}}
        self.settings = yaml.safe_load(self.config.read_text()) | own

    async def __aenter__(self):
        self.enter_context(self.broker)
        return self

    def part(self, name):
        return self.keys / "gateways" / name

    def write(self):
        self.config.write_text(yaml.safe_dump(self.settings))
        return self.config

    def aggregator(self):
        return Process(self.folder / "aggregator.log", "-m", "modegate", "aggregate", "--config", self.write())

    def enrol(self, bench, name):
        """Set a gateway up as its technician would."""
        for path in self.part(name).iterdir():
            (bench.folder / path.name).write_bytes(path.read_bytes())
        bench.settings |= yaml.safe_load((bench.folder / "fleet.yaml").read_text())

    async def session(self, part):
        return await self.enter_async_context(running_session(broker_settings(part, self.broker.port)))

    async def stand_in(self, name, learner, **keys):
        session = await self.session(self.part(name))
        stand_in = StandIn(session, self.part(name), learner, **keys)
        await eventually(lambda: session.connection)
        return stand_in

    async def ask(self, command, **arguments):
        return await asyncio.to_thread(lambda: list(ask(self.state_dir, command, **arguments)))

    async def until(self, condition, timeout=PATIENCE_S):
        """Returns the aggregator's first status that meets it."""
        async with asyncio.timeout(timeout):
            while True:
                try:
                    (status,) = await self.ask("status")
                    if condition(status):
                        return status
                except (UserError, ConnectionError):  # it is starting
                    pass
                await asyncio.sleep(0.05)

    async def show_new_task(self, stand_ins):
        """Raise their entropy once the aggregator knows its usual level."""
        await self.until(lambda status: status["round"]["number"] > 5)
        for stand_in in stand_ins:
            stand_in.learner.entropy += 5

    async def meet_new_task(self, stand_ins):
        """And wait for the first trained model."""
        await self.show_new_task(stand_ins)
        await self.until(lambda status: status["model"]["version"] > 2)

    def counted_once(self):
        """Whether the stored rounds, models and each gateway's tally agree."""
        with closing(Store(self.state_dir, 10**5, 10**6)) as store:
            records = [store.round(number)[1] for number in store.round_numbers(10**6)]
            reasons = [model["reason"] for model in store.models(10**5) if model["reason"].startswith("round")]
            tallies = Counter({name: member.accepted for name, member in store.state().members.items()})
        return (
            [record.number for record in records] == list(range(1, len(records) + 1))
            and reasons == [f"round {record.number}" for record in records if record.accepted]
            and tallies == Counter(name for record in records for name in set(record.accepted))
        )

    async def hold_up(self, stand_in, phase):
        """Returns the number of the round that now waits for `stand_in` in that phase."""
        stand_in.hold_up(phase)
        due = "report_due" if phase == "reporting" else "order_due"
        return (await eventually(lambda: getattr(stand_in.participant, due))).round

    async def kill_broker(self):
        self.broker.process.kill()
        await asyncio.to_thread(self.broker.process.wait)

    async def start_broker(self):
        await asyncio.to_thread(self.broker.start)
