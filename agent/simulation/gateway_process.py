"""The real daemon, as a child process on a site's emulated modules."""

from pathlib import Path
from typing import Any

from .child_process import ChildProcess
from .emulated_site import EmulatedSite


class GatewayProcess(ChildProcess):
    """`keys` join the site's own in the YAML. The page is off: its port may be in use."""

    def __init__(self, site: EmulatedSite, folder: Path, name: str, **keys: Any) -> None:
        config, self._schedule = folder / "gateway.yaml", folder / "schedule.csv"
        config.write_text(site.gateway_yaml(name, **{"page": {"enabled": False}} | keys), encoding="utf-8")
        arguments = "run", "--config", config, "--schedule", self._schedule
        super().__init__(arguments, folder / "gateway.log", site.environment)
        self._site = site
        self._changes: list[tuple[float, str]] = []
        self._bytes_read = 0

    def schedule(self) -> list[tuple[float, str]]:
        """The changes that the daemon has logged, in the trace's time and names. Call once the site plays."""
        modes = {label: mode for mode, label in self._site.labels.items()}
        with self._schedule.open("rb") as file:
            file.seek(self._bytes_read)
            for line in file:
                if not line.endswith(b"\n"):
                    break
                if self._bytes_read:  # past the header
                    _, label, monotonic_s = line.decode().split(",")
                    self._changes.append((float(monotonic_s) - self._site.origin, modes.get(label, "")))
                self._bytes_read += len(line)
        return self._changes
