from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from modegate.agent.service.errors import InputError
from modegate.agent.service.yaml_file import load
from modegate.drivers.settings import About, SettingError


@dataclass(frozen=True, kw_only=True)
class Pump:
    speed: Annotated[int, About("Turns a second.", 1, 50)] = 10
    flow: float | None = None
    kind: Literal["piston", "screw-drive"] = "piston"
    at: tuple[float, float] | None = None

    def __post_init__(self):
        if self.kind == "screw-drive" and self.speed > 20:
            raise SettingError("speed", "too fast for a screw", "Use 20 or less.")


@dataclass(frozen=True, kw_only=True)
class Plant:
    name: Annotated[str, About("What the plant is called.")]
    running: bool = False
    tags: tuple[str, ...] = ()
    magic: bytes = b""
    log: Path | None = None
    pumps: dict[str, Pump] = field(default_factory=dict)


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "plant.yaml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load(path, Plant)

    return read


@pytest.mark.parametrize("trap", ["no", "0012", "12:30", "1e3", "null", "0x1F", "2027-01-04", "1_000", ".inf", "on"])
def test_text_stays_as_typed(read, trap):
    plant = read(f"name: {trap}\npumps:\n  {trap}: {{}}\n")
    assert plant.name == trap
    assert list(plant.pumps) == [trap]


def test_values_take_their_declared_type(read, tmp_path):
    plant = read("name: a\nrunning: Yes\ntags: one\nmagic: 00 A5\nlog: x.log\npumps: {p: {speed: 0012, flow: 1e3}}")
    assert plant == Plant(
        name="a",
        running=True,
        tags=("one",),
        magic=b"\x00\xa5",
        log=tmp_path / "x.log",
        pumps={"p": Pump(speed=12, flow=1000.0)},
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(read, encoding):
    plant = read("---\r\nNAME: 东翼\r\n\r\nPumps:\r\n  P1: {Kind: Screw_Drive}\r\n---\r\n".encode(encoding))
    assert plant == Plant(name="东翼", pumps={"P1": Pump(kind="screw-drive")})


def test_anchors_and_merges(read):
    plant = read("name: a\npumps:\n  p: &usual {speed: 3, flow: 2}\n  q: {<<: *usual, speed: 4}\n")
    assert plant.pumps["q"] == Pump(speed=4, flow=2)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", ":1: name: missing. Add `name:`. What the plant is called."),
        ("name: a\nrunnig: true", ":2: runnig: unknown key. Did you mean 'running'?"),
        ("name: a\nname: b", ":2: name: duplicate key: 'name' is already set on line 1"),
        ("name: a\nName: b", ":2: Name: duplicate key: already set on line 1"),
        (
            "name: a\npumps:\n  p:\n    speed: 51",
            ":4: pumps.p.speed: 51 is out of range. Use at least 1 and at most 50",
        ),
        ("name: a\npumps:\n  p:\n    speed: 12:30", ":4: pumps.p.speed: '12:30' is not a whole number"),
        ("name: a\npumps:\n  p:\n    flow: 1,5", "with a point, not a comma"),
        ("name: a\npumps:\n  p: {flow: 1,5}", "with a point, not a comma"),
        ("name: a\npumps:\n  p: {flow: .nan}", "'.nan' is not a number"),
        ("name: a\npumps:\n  p: {flow:2}", "Put a space after the colon"),
        ("name: a\npumps:\n  p: {at: [1, 2, 3]}", "expected 2 values, found 3"),
        ("name: a\npumps:\n  p:\n    kind: screw-drive\n    speed: 30", ":5: pumps.p.speed: too fast for a screw. Use"),
        ("name: a\npumps:\n\tp: {}", ":3: the line is indented with a tab"),
        ("name:\u00a0a\n\n# note\nrunning: true", ":1: not valid YAML. There is a no-break space"),
        ("name: a\nrunning\uff1atrue\npumps: {}".encode("utf-16"), ":2: not valid YAML. There is a full-width colon"),
        ("name: a\npumps:\n  p: {flow\uff1a2}", "full-width colon"),
        ("name: a\npumps:\n  p:\n    flow\uff1a2", "full-width colon"),
        ("name: a\npumps:\n- p", ":2: pumps: expected `key: value` lines, found a list"),
        ("name: #3", ":1: name: has no value"),
        ("name: !secret x", "YAML tags are not used here"),
        ("name: [a\nrunning: true", "not valid YAML"),
        ("name: a\n---\nname: b", ":2: a second document"),
        ("name: a\nrunning: \xe9".encode("latin-1"), "Save the file as UTF-8"),
        ('name: a\n"\\e[2J": 1', ":2: \\x1b[2J: unknown key"),
        ("name: &a [*a]", "no &a comes before"),
        pytest.param("[" * 100_000, "nest", id="nesting"),
        pytest.param("[" * 30 + "]" * 30, "nested more than 20 deep", id="modest nesting"),
        pytest.param("#" * 5_000_000, "larger than 4 MiB", id="size"),
        pytest.param(
            "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(9)),
            "more than 200,000 values",
            id="aliases",
        ),
    ],
)
def test_errors_name_the_place_the_cause_and_the_way_out(read, content, message):
    with pytest.raises(InputError, match=r"plant\.yaml") as raised:
        read(content)
    assert message in str(raised.value)


PIECES = ["name", "pumps", "speed", "at", "log", ": ", "\n", "  ", "- ", *"{}[],\"'\t\0?1", "&a ", "*a", "<<", "\\0"]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_loads_or_gets_a_message(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.yaml"
    path.write_text("name: a\n" + text)
    try:
        assert load(path, Plant).name.startswith("a")
    except InputError as error:
        assert str(error).startswith(f"{path}:")
        assert str(error).isprintable()
