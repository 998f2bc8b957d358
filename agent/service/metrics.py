"""Writes Prometheus's text format."""

from collections import defaultdict

from .http_server import Response
from .text import printable


class Metrics:
    def __init__(self) -> None:
        self._families: dict[str, list[str]] = defaultdict(list)

    def add(self, name: str, about: str, value: float | None, /, **labels: str) -> None:
        """A sample of `modegate_<name>`: a counter if the name ends in `_total`, else a gauge. `None` adds nothing."""
        if value is None:
            return
        lines = self._families[name]
        if not lines:
            kind = "counter" if name.endswith("_total") else "gauge"
            lines += f"# HELP modegate_{name} {about}\n", f"# TYPE modegate_{name} {kind}\n"
        pairs = ",".join([f'{label}="{_escaped(text)}"' for label, text in labels.items()])
        number = int(value) if isinstance(value, bool) else value
        lines.append(f"modegate_{name}{{{pairs}}} {number}\n" if pairs else f"modegate_{name} {number}\n")

    def response(self) -> Response:
        text = "".join(line for lines in self._families.values() for line in lines)
        return Response(text.encode(), "text/plain; version=0.0.4")


def _escaped(text: str) -> str:
    # Backslashes are doubled first, so that an escape and its spelled-out form stay two series.
    return printable(text.replace("\\", "\\\\")).replace("\\", "\\\\").replace('"', '\\"')
