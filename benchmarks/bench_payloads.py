"""The time that each payload format takes to decode a packet."""

import sys
import timeit
from functools import partial

from report import Report

from modegate.drivers.packet import Packet
from support.gateway import GAS_NODE, gas
from support.payloads import build, samples

ROUNDS, CALLS = 30, 500
HOT_PATH_US = 5


def microseconds(payload, packet):
    return min(timeit.repeat(partial(payload.decode, packet), number=CALLS, repeat=ROUNDS)) / CALLS * 1e6


def main():
    report = Report("payloads")
    line = build("{format: text, fields: [{name: sender}, {name: counter}, {name: temperature_c}]}")
    report.at_most("binary, three fields", microseconds(build(GAS_NODE), Packet(gas(311))), HOT_PATH_US, "us")
    report.at_most("text, three fields", microseconds(line, Packet(b"12,311,21.5")), HOT_PATH_US, "us")
    for name, sample in samples().items():
        report.note(f"{name}, the tests' sample", microseconds(*sample), "us")
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
