"""Where a daemon serves its page, metrics and health check."""

from dataclasses import dataclass
from ipaddress import ip_address
from typing import Annotated

from ...drivers.settings import About, SettingError

ListenAddress = Annotated[str, About("The address to listen on. 0.0.0.0 lets in anyone who can reach this machine.")]


def check_listen_address(host: str) -> None:
    try:
        ip_address(host)
    except ValueError:
        advice = "Write 127.0.0.1 for this machine alone, 0.0.0.0 for every network, or one of its addresses."
        raise SettingError("host", "not an IP address", advice) from None


@dataclass(frozen=True, kw_only=True)
class PageSettings:
    enabled: Annotated[bool, About("Whether to serve the page, /metrics and /healthz.")] = True
    host: ListenAddress = "127.0.0.1"
    port: Annotated[int, About("The TCP port.", 1, 65535)] = 8470

    def __post_init__(self) -> None:
        check_listen_address(self.host)
