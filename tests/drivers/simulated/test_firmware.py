"""The emulators, spoken to as another program would, with the exchanges in their manuals."""

import asyncio

import pytest
import serial


def hex_pairs(*pairs):
    return [(bytes.fromhex(sent), bytes.fromhex(reply)) for sent, reply in pairs]


def line_pairs(*pairs):
    return [(f"{sent}\r\n".encode(), f"{reply}\r\n".encode()) for sent, reply in pairs]


ACK = "00 00 FF 00 FF 00 "
#: Each module's exchanges, and the flash writes that they cost.
EXCHANGES = {
    "rak3172": (
        line_pairs(
            ("AT+P2P=?", "AT+P2P=868000000:7:0:0:8:14\r\nOK"),
            ("AT+P2P=868100000:9:125:0:8:14:1", "OK"),
            ("AT+PFREQ=?", "AT+PFREQ=868000000\r\nOK"),
            ("AT+P2P=868100000:9:125:0:8:14", "OK"),
            ("AT+SYNCWORD=3444", "OK"),
            ("AT+PRECV=15", "OK\r\n+EVT:RXP2P RECEIVE TIMEOUT"),
            ("AT+PSEND=00", "OK\r\n+EVT:TXP2P DONE"),
            ("AT+PRECV=65534", "OK"),
            ("AT+PRECV=?", "P2P_RX_ON\r\nOK"),
            ("AT+PSF=8", "P2P_RX_ON already\r\nAT_BUSY_ERROR"),
            ("AT+NOTHING", "AT_COMMAND_NOT_FOUND"),
        ),
        3,
    ),
    "rylr": (
        line_pairs(
            ("AT", "+OK"),
            ("AT+BAND=868500000", "+OK"),
            ("AT+BAND?", "+BAND=868500000"),
            ("AT+BAND=868500000,M", "+OK"),
            ("AT+PARAMETER?", "+PARAMETER=9,7,1,12"),
            ("AT+ADDRESS=120", "+OK"),
            ("AT+NETWORKID=6", "+OK"),
            ("AT+PARAMETER=9,7,1,8", "+ERR=18"),
            ("AT+SEND=50,4,HELLO", "+ERR=5"),
            ("AT+SEND=50,5,HELLO", "+OK"),
            ("HELLO", "+ERR=2"),
            ("AT+RESET", "+RESET\r\n+READY"),
        ),
        3,
    ),
    "rn2483": (
        line_pairs(
            ("mac pause", "4294967245"),
            ("radio get sf", "sf12"),
            ("radio get snr", "-128"),
            ("radio set sync 3", "invalid_param"),
            ("radio set wdt 10", "ok"),
            ("radio rx 0", "ok\r\nradio_err"),
            ("radio rxstop", "ok"),
            ("mac save", "ok"),
        ),
        1,
    ),
    "m100": (
        hex_pairs(
            ("BB 00 03 00 01 00 04 7E", "BB 01 03 00 0B 00 4D 31 30 30 20 56 31 2E 30 30 22 7E"),
            ("BB 00 22 00 00 22 7E", "BB 01 FF 00 01 15 16 7E"),
            ("BB 00 28 00 00 28 7E", "BB 01 28 00 01 00 2A 7E"),
            ("BB 00 B6 00 02 07 D0 8F 7E", "BB 01 B6 00 01 00 B8 7E"),
            ("BB 00 B7 00 00 B7 7E", "BB 01 B7 00 02 07 D0 91 7E"),
            ("BB 00 07 00 01 03 0B 7E", "BB 01 07 00 01 00 09 7E"),
            ("BB 00 08 00 00 08 7E", "BB 01 08 00 01 03 0D 7E"),
            ("BB 00 55 00 00 55 7E", "BB 01 FF 00 01 17 18 7E"),
            ("BB 00 17 00 00 17 7E", "BB 01 17 00 01 00 19 7E"),
        ),
        0,
    ),
    "pn532": (
        hex_pairs(
            ("00" * 10 + "00 00 FF 05 FB D4 14 01 00 00 17 00", ACK + "00 00 FF 02 FE D5 15 16 00"),
            ("00 00 FF 02 FE D4 02 2A 00", ACK + "00 00 FF 06 FA D5 03 32 01 06 07 E8 00"),
            ("00 00 FF 06 FA D4 32 05 FF 01 02 F3 00", ACK + "00 00 FF 02 FE D5 33 F8 00"),
            ("00 00 FF 04 FC D4 4A 01 00 E1 00", ACK + "00 00 FF 03 FD D5 4B 00 E0 00"),
            ("00 00 FF 04 FC D4 32 01 00 F9 00", ACK + "00 00 FF 02 FE D5 33 F8 00"),
        ),
        0,
    ),
}


@pytest.mark.parametrize("driver", EXCHANGES)
async def test_it_answers_as_its_manual_says_and_counts_flash_writes(start_bench, driver):
    emulator = (await start_bench(driver, emulator={"boot_s": 0.01})).emulator
    exchanges, flash_writes = EXCHANGES[driver]
    with serial.Serial(str(emulator.path), emulator.baud, timeout=10) as port:
        for sent, reply in exchanges:
            port.write(sent)
            assert await asyncio.to_thread(port.read, len(reply)) == reply, sent
    assert emulator.flash_writes == flash_writes


async def test_it_returns_from_unplugging_under_another_name(start_bench):
    emulator = (await start_bench("rylr")).emulator
    name = emulator.path.readlink()
    await emulator.inject("unplug")
    assert not emulator.path.is_symlink()
    await emulator.clear("unplug")
    assert emulator.path.readlink() != name


async def test_an_unknown_fault_is_refused_with_the_choices(start_bench):
    emulator = (await start_bench("rylr")).emulator
    with pytest.raises(ValueError, match="wrong_baud"):
        await emulator.inject("lightning")
