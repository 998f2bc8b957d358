import random

import pytest

from modegate.agent.gateway.reading import Reading
from modegate.agent.gateway.settings import StorageSettings
from modegate.agent.gateway.store import Store, StoreError, stored_bodies

DAY_MS = 86_400_000
READINGS = {key: Reading("东翼", key, 1, b'{"number":%d,"pad":"%s"}' % (key, b"x" * 200)) for key in range(1, 1001)}


def everything(store):
    try:
        return store.oldest(None, 10_000)
    except StoreError:
        return store.oldest(None, 10_000)


@pytest.mark.parametrize("size", [1, 4096])
@pytest.mark.parametrize("seed", range(5))
def test_damage_costs_only_the_readings_near_it_and_alters_none(tmp_path, size, seed):
    store = Store(tmp_path, StorageSettings())
    store.write(READINGS, [])
    store.archive([READINGS[1]], True)
    store.close()
    content = bytearray(store.path.read_bytes())
    at = content.index(b'{"number":%d,' % random.Random(seed).randrange(100, 900)) + 12
    content[at : at + size] = b"\xff" * size
    store.path.write_bytes(content)

    store = Store(tmp_path, StorageSettings())
    kept = [reading.body for reading in everything(store).values()]
    assert store.tally.damaged_files == 1
    assert set(kept) < {reading.body for reading in READINGS.values()}
    assert len(kept) == store.tally.waiting >= (999 if size == 1 else 900)
    assert list(stored_bodies(tmp_path, 0, 2**60, undelivered=False)) == [READINGS[1].body]


def test_the_history_is_trimmed_to_its_age_and_size(tmp_path):
    store = Store(tmp_path, StorageSettings(history_days=7, history_mib=1))

    def kept_after(day, body, trust_times=True):
        store.archive([Reading("a", day * DAY_MS, 1, body)], trust_times)
        return [body[:3] for body in stored_bodies(tmp_path, 0, 2**60, undelivered=False)]

    kept_after(1, b"1st")
    assert kept_after(8, b"8th") == [b"1st", b"8th"]
    assert kept_after(900, b"odd", trust_times=False) == [b"1st", b"8th", b"odd"]
    assert kept_after(9, b"9th") == [b"8th", b"odd", b"9th"]
    noise = random.Random(0).randbytes(600_000).replace(b"\n", b"")
    kept_after(9, b"big" + noise)
    assert kept_after(9, b"new" + noise) == [b"new"]
