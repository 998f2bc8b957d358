import pytest

from modegate.drivers.payloads.key_file import read_keys
from modegate.drivers.settings import SettingError
from support.payloads import APPLICATION_KEY as APP
from support.payloads import NETWORK_KEY as NET


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "keys.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_keys(path, 8, ["NwkSKey", "AppSKey"])

    return read


@pytest.mark.parametrize(
    "content",
    [
        f"49BE7DF1 {NET} {APP}",
        f"\ufeffDevAddr,NwkSKey,AppSKey\r\n\r\n49be7df1,{NET.upper()},{APP}\r\n,,\r\n",
        f'Keys of face 3, 2027-01-04\n\nname;dev_addr;app_s_key;nwk_s_key\n"return";"49BE7DF1";"{APP}";"{NET}"\n',
        f"Address\tApplication session key\tNetwork session key\n0x49BE7DF1\t{APP}\t{NET}\r",
        f"# caf\xe9\n49:BE:7D:F1: {NET}, {APP}  # the return airway\n".encode("latin-1"),
        f"49BE7DF1 {NET} {APP}\n" * 2,
        f"49BE7DF1\t{NET}\t{APP}\r\n".encode("utf-16"),
        f"49 BE 7D F1,{bytes.fromhex(NET).hex(' ')},{bytes.fromhex(APP).hex(' ')}",
    ],
)
def test_a_file_as_people_save_it(read, content):
    assert read(content) == {"49BE7DF1": [bytes.fromhex(NET), bytes.fromhex(APP)]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"49BE7DF1 {NET[:-1]} {APP}", "line 1"),
        (f"\n49BE7DF {NET} {APP}", "line 2"),
        (f"49BE7DF1 {NET}", "line 1"),
        (f"49BE7DF1 {NET} {APP}\nsomething else", "line 2"),
        (f"49BE7DF1 {NET} {APP}\n49BE7DF1 {APP} {NET}", "second key"),
        ("", "no keys"),
        (" " * (5 << 20), "larger"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_explained_without_its_keys(read, content, message):
    with pytest.raises(SettingError, match=message) as raised:
        read(content)
    assert NET[:8] not in str(raised.value).lower()
    assert APP[:8] not in str(raised.value).lower()


def test_a_key_typed_in_place_of_the_file_is_not_repeated(tmp_path):
    with pytest.raises(SettingError, match="cannot read") as raised:
        read_keys(tmp_path / NET, 12, ["a key"])
    assert NET not in str(raised.value)
