import pytest

from modegate.agent.service.mqtt_settings import BrokerSettings
from modegate.drivers.settings import SettingError


def password_in(path):
    return BrokerSettings(host="broker", username="face-3", password_file=path).credentials()[0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_password_file_as_editors_save_it(tmp_path, encoding):
    (tmp_path / "password").write_text("hunter 2ö \r\n  \r\n", encoding)
    assert password_in(tmp_path / "password") == "hunter 2ö"


def test_a_password_typed_in_place_of_its_file_is_not_repeated(tmp_path):
    with pytest.raises(SettingError, match="No such file") as raised:
        password_in(tmp_path / "hunter2")
    assert "hunter2" not in f"{raised.value} {vars(raised.value)}"


def test_an_empty_password_file_is_refused(tmp_path):
    (tmp_path / "password").write_text("\n")
    with pytest.raises(SettingError, match="empty"):
        password_in(tmp_path / "password")
