"""Stands where systemd's notify socket does."""

import socket
import threading

from .waiting import eventually


class NotifySocket:
    """`messages` holds each datagram as a dict. A thread reads them, since the kernel queues only ten."""

    def __init__(self, monkeypatch, address, watchdog_s):
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.bind(address.replace("@", "\0", 1))
        self.messages = []
        monkeypatch.setenv("NOTIFY_SOCKET", address)
        monkeypatch.setenv("WATCHDOG_USEC", str(int(watchdog_s * 1e6)))
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self):
        while datagram := self._socket.recv(4096):
            self.messages.append(dict(line.split("=", 1) for line in datagram.decode().split("\n")))

    def values(self, key):
        return [message[key] for message in self.messages if key in message]

    async def status_with(self, text):
        return await eventually(lambda: next((line for line in self.values("STATUS") if text in line), None))

    def close(self):
        self._socket.shutdown(socket.SHUT_RD)
        self._reader.join()
        self._socket.close()
