"""The aggregator's answers, for a terminal."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from ..service.text import printable
from .wording import table

Answer = Mapping[str, Any]


def status(answer: Answer) -> str:
    now, model = answer["round"], answer["model"]
    waits = "the next begins in" if now["state"] == "resting" else "for at most"
    lines = [
        *answer["problems"],
        f"Round {now['number']}: {now['state']}, {waits} {now['ends_in_s']} s; {now['selection']} selection",
        f"Model {model['version']}{', pinned' if model['pinned'] else ''}: {', '.join(model['columns'])}",
        f"Refused: {_counts(answer['refused']) or 'nothing'}",
        *_economy(answer),
    ]
    rows = [
        (
            *(it["name"], it["standing"], it.get("entropy"), it.get("cross_entropy"), "yes" if it["chosen"] else ""),
            *(it["accepted"], it["refused"] and f"{it['refused']}, last {it['last_refusal']}", it["last_round"]),
            it["release"],
        )
        for it in answer["gateways"]
    ]
    headings = (
        "gateway",
        "standing",
        "entropy",
        "cross-entropy",
        "chosen",
        "updates",
        "refused",
        "last round",
        "release",
    )
    return "\n".join([*map(printable, lines), "", _table(headings, rows) if rows else "No gateway has reported yet."])


def rounds(answers: Sequence[Answer]) -> str:
    rows = [
        (
            *(it["number"], _time(it["time"]), _outcome(it), it["version"], it["reports"]),
            *(it["mean_entropy"], it["highest_entropy"], _counts(it["refused"])),
            ", ".join(name if name in it["accepted"] else f"({name})" for name in it["chosen"]),
        )
        for it in answers
    ]
    headings = "round", "ended", "outcome", "model", "reports", "entropy", "highest", "refused", "chosen (not used)"
    return _table(headings, rows) if rows else "No round has ended yet."


def one_round(answer: Answer) -> str:
    def part(name: str) -> str:
        return next((key for key in ("clipped", "accepted", "declined", "chosen") if name in answer[key]), "")

    rows = [
        (name, it["entropy"], it["cross_entropy"], it["surprise"], it["samples"], part(name))
        for name, it in sorted(answer["gateways"].items())
    ]
    headings = "gateway", "entropy", "cross-entropy", "surprise", "samples", "part"
    return f"{rounds([answer])}\n\n{_table(headings, rows)}"


def models(answers: Sequence[Answer]) -> str:
    rows = [
        (
            it["version"],
            _time(it["time"]),
            it["columns"],
            it["reason"],
            "pinned" if it["pinned"] else "current" * it["current"],
        )
        for it in answers
    ]
    return _table(("model", "made", "columns", "by", ""), rows)


def _economy(answer: Answer) -> Iterator[str]:
    if it := answer["budget"]:
        spent = f"{it['spent_s']:,.0f} of {it['time_s']:,.0f} s and {it['spent_j']:,.1f} of {it['energy_j']:,.1f} J"
        yield f"Spent on this task: {spent} (modelled), in {it['rounds']} rounds; {it['steps']} steps in the last"
    if menu := answer["menu"]:
        items = zip(menu["speeds"], menu["rewards"], strict=True)
        yield "Menu: " + ", ".join(f"{reward:.4g} for {speed:.0%} of a core" for speed, reward in items)
    if answer["obstacle"] and answer["obstacle"] not in answer["problems"]:
        yield f"No more training. {answer['obstacle']}"


def _outcome(answer: Answer) -> str:
    return f"{answer['outcome'].replace('_', ' ')}{', new task' if answer['new_task'] else ''}"


def _counts(by_reason: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {reason}" for reason, count in by_reason.items())


def _time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M:%S}"


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def text(cell: object) -> str:
        return "" if cell is None else f"{cell:.3f}" if isinstance(cell, float) else str(cell)

    return "\n".join(table(headings, [[text(cell) for cell in row] for row in rows]))
