import uuid
from contextlib import closing

from modegate.agent.service import sd_notify
from support.systemd import NotifySocket
from support.waiting import wait_for


def test_a_status_cannot_forge_another_assignment_or_be_too_long(monkeypatch):
    with closing(NotifySocket(monkeypatch, f"@modegate-test-{uuid.uuid4().hex}", watchdog_s=1)) as systemd:
        sd_notify.set_status("radio: x\nSTOPPING=1\x1b[2J" + "\U0001f4e1" * 5000 + "end")
        (message,) = wait_for(lambda: systemd.messages)
    assert list(message) == ["STATUS"]
    assert message["STATUS"].startswith(r"radio: x\nSTOPPING=1\x1b[2J")
    assert len(message["STATUS"].encode()) < 4000


def test_messages_resume_once_systemd_listens_again(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NOTIFY_SOCKET", "notify")
    sd_notify.ready("unheard")
    with closing(NotifySocket(monkeypatch, "notify", watchdog_s=1)) as systemd:
        sd_notify.ready("heard")
        assert wait_for(lambda: systemd.messages) == [{"READY": "1", "STATUS": "heard"}]
