"""A real Mosquitto on loopback that can be stopped and started, and a subscriber to it."""

import getpass
import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path

import paho.mqtt.client as mqtt

from .waiting import PATIENCE_S, wait_for


def free_port():
    """Below the kernel's range for clients, one of which could take it while its server is stopped."""
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", 10_000 + secrets.randbelow(22_000)))
            return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Mosquitto:
    """Not started until `start`. It keeps subscribers' sessions across a restart."""

    def __init__(self, folder: Path, *extra_lines: str):
        self.port = free_port()
        self.folder = folder
        self.process = None
        folder.mkdir(parents=True, exist_ok=True)
        self.configure(*extra_lines)

    def configure(self, *extra_lines):
        lines = [
            f"user {getpass.getuser()}",
            "persistence true",
            f"persistence_location {self.folder}/",
            "max_queued_messages 1000000",
            "set_tcp_nodelay true",
            "allow_anonymous true",
            f"listener {self.port} 127.0.0.1",
            *extra_lines,
        ]
        (self.folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")

    def start(self):
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        with (self.folder / "mosquitto.log").open("a") as log:
            self.process = subprocess.Popen([program, "-c", self.folder / "mosquitto.conf"], stdout=log, stderr=log)
        wait_for(lambda: is_listening(self.port) or self.process.poll() is not None)
        assert self.process.poll() is None, (self.folder / "mosquitto.log").read_text()
        return self

    def reload(self):
        self.process.send_signal(signal.SIGHUP)

    def stop(self):
        if self.process:
            self.process.send_signal(signal.SIGCONT)
            self.process.terminate()
            self.process.wait()
            self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class Subscriber:
    """Collects messages at QoS 1 on a thread of its own. `messages` holds (topic, payload, monotonic time)."""

    def __init__(self, port, topic="modegate/#"):
        self.messages = []
        self._changed = threading.Condition()
        subscribed = threading.Event()
        self.client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, uuid.uuid4().hex, clean_session=False)
        self.client.reconnect_delay_set(0.05, 0.2)
        self.client.on_connect = lambda client, *_: client.subscribe(topic, qos=1)
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.on_message = self._on_message
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        assert subscribed.wait(PATIENCE_S)

    def _on_message(self, _client, _data, message):
        with self._changed:
            self.messages.append((message.topic, message.payload, time.monotonic()))
            self._changed.notify_all()

    def json(self, topic_filter):
        matches = mqtt.topic_matches_sub
        return [json.loads(body) for topic, body, _ in list(self.messages) if body and matches(topic_filter, topic)]

    def readings(self):
        """Each reading once, in order of first arrival."""
        return list({reading["id"]: reading for reading in self.json("modegate/+/readings/+")}.values())

    def wait(self, condition, timeout=PATIENCE_S):
        """Returns the condition's first true value, checking it as messages arrive."""
        deadline = time.monotonic() + timeout
        while True:
            seen = len(self.messages)
            if value := condition():
                return value
            with self._changed:
                arrived = self._changed.wait_for(
                    lambda seen=seen: len(self.messages) > seen, deadline - time.monotonic()
                )
            assert arrived, f"gave up after {len(self.messages)} messages, the last being {self.messages[-3:]}"

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
