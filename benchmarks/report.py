"""Prints a benchmark's figures beside their targets, and fails if one is missed."""


class Report:
    def __init__(self, topic: str) -> None:
        self.topic = topic
        self.met = 0
        self.missed: list[str] = []

    def note(self, name: str, value: float, unit: str = "") -> None:
        """A figure that has no target."""
        self._print(name, value, unit, "")

    def at_least(self, name: str, value: float, target: float, unit: str = "") -> None:
        self._judge(name, value, unit, f">= {target:g}", value >= target)

    def at_most(self, name: str, value: float, target: float, unit: str = "") -> None:
        self._judge(name, value, unit, f"<= {target:g}", value <= target)

    def finish(self) -> int:
        """Print the one-line summary and return the exit status."""
        missed = f"; missed: {', '.join(self.missed)}" if self.missed else ""
        print(f"{self.topic}: {self.met} of {self.met + len(self.missed)} targets met{missed}")
        return 1 if self.missed else 0

    def _judge(self, name: str, value: float, unit: str, target: str, met: bool) -> None:
        if met:
            self.met += 1
        else:
            self.missed.append(name)
        self._print(name, value, unit, f"target {target:<10} {'ok' if met else 'MISSED'}")

    def _print(self, name: str, value: float, unit: str, verdict: str) -> None:
        print(f"{name:<60} {value:>10.5g} {unit:<6} {verdict}".rstrip(), flush=True)
