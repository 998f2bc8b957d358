"""Parses YAML into a tree of text that remembers its lines. Nothing is guessed: `no` and `0012` stay as typed."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml

from .errors import InputError
from .text import printable, quoted

MAX_BYTES = 4 * 2**20
MAX_DEPTH = 20
MAX_VALUES = 200_000  # with aliases written out; 2,000 fully described sensors have 25,000

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # PyYAML has no wheel, and so no libyaml, on 32-bit ARM

#: What a web page or a Chinese keyboard leaves in a file.
_LOOKALIKES = {
    "\u00a0": "a no-break space",
    "\u3000": "a full-width space",
    "\uff1a": "a full-width colon",
    "\uff0c": "a full-width comma",
}


@dataclass(slots=True)  # not frozen, which would more than double the cost of making each
class Node:
    value: "str | list[Node] | dict[str, Node]"
    line: int
    #: Whether text was written without quotes.
    plain: bool = False
    size: int = 1


def parse(path: Path) -> Node:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path, and that this user may read it.") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path}: larger than {MAX_BYTES // 2**20} MiB. Check that this is the right file.")
    try:
        return _Builder(path, yaml.parse(content, _LOADER)).document()
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise InputError(f"{path}:{line}: not readable text ({error.reason}). Save the file as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(path, content, error) from None


def lookalike_advice(text: str) -> str | None:
    name = next((name for char, name in _LOOKALIKES.items() if char in text), None)
    return name and f"There is {name} here, which YAML takes for a letter. Type a plain one."


def _syntax_error(path: Path, content: bytes, error: yaml.MarkedYAMLError) -> InputError:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    lines = content.decode(json.detect_encoding(content), "replace").splitlines()[:line]
    if "".join(lines[line - 1 :]).lstrip(" ").startswith("\t"):
        return InputError(f"{path}:{line}: the line is indented with a tab, which YAML forbids. Use spaces.")
    written = [(number, code) for number, text in enumerate(lines, 1) if (code := text.partition("#")[0].strip(" "))]
    for number, code in written[-2:]:  # the parser may notice only on the next line
        if advice := lookalike_advice(code):
            return InputError(f"{path}:{number}: not valid YAML. {advice}")
    context = f" {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
    return InputError(
        f"{path}:{line}: not valid YAML: {error.problem}{context}. Check the indentation and the brackets, put a space "
        "after each colon, start a comment or title with #, and put text that holds punctuation in quotes."
    )


class _Builder:
    """Builds from events, because PyYAML's composer bounds neither nesting nor aliases."""

    def __init__(self, path: Path, events: Iterator[yaml.Event]) -> None:
        self._path = path
        self._events = events
        self._anchors: dict[str, Node] = {}
        self._values = 0

    def document(self) -> Node:
        root = None
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                node = self._node(next(self._events), ())
                if root is None or root.value == "":
                    root = node
                elif node.value != "":
                    raise self._error(_line(event), (), "a second document starts here. Remove the `---` line.")
        return root or Node("", 1, plain=True)

    def _node(self, event: yaml.Event, key: tuple[str, ...]) -> Node:
        line = _line(event)
        before = self._values
        if len(key) > MAX_DEPTH:
            raise self._error(line, (), f"nested more than {MAX_DEPTH} deep. Check the brackets.")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(line, key, f"no &{event.anchor} comes before. Put text that starts with * in quotes.")
            node = self._anchors[event.anchor]
            self._count(node.size, line)
            return node
        if getattr(event, "tag", None) not in (None, "tag:yaml.org,2002:str"):
            raise self._error(line, key, "YAML tags are not used here. Put text that starts with ! in quotes.")
        self._count(1, line)
        if isinstance(event, yaml.ScalarEvent):
            node = Node(event.value, line, plain=not event.style)
        elif isinstance(event, yaml.SequenceStartEvent):
            items = [self._node(item, (*key, str(index))) for index, item in enumerate(self._members(), 1)]
            node = Node(items, line, size=self._values - before)
        else:
            node = Node(self._mapping(key), line, size=self._values - before)
        if anchor := getattr(event, "anchor", None):
            self._anchors[anchor] = node
        return node

    def _members(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self, key: tuple[str, ...]) -> dict[str, Node]:
        own: dict[str, Node] = {}
        for event in self._members():
            line = _line(event)
            if not isinstance(event, yaml.ScalarEvent):
                raise self._error(line, key, "a key must be plain text. Check the brackets.")
            name = event.value
            if name in own:
                cause = f"{quoted(name)} is already set on line {own[name].line}. Remove or rename one of them."
                raise self._error(line, (*key, name), f"duplicate key: {cause}")
            node = self._node(next(self._events), (*key, name))
            own[name] = Node(node.value, line, node.plain, node.size)
        if merge := own.pop("<<", None):
            for source in merge.value if isinstance(merge.value, list) else [merge]:
                if not isinstance(source.value, dict):
                    raise self._error(merge.line, key, "`<<` merges only sections. Write `<<: *name`.")
                own = source.value | own
        return own

    def _count(self, values: int, line: int) -> None:
        self._values += values
        if self._values > MAX_VALUES:
            raise self._error(line, (), f"more than {MAX_VALUES:,} values. Check the aliases, or shorten the file.")

    def _error(self, line: int, key: tuple[str, ...], message: str) -> InputError:
        return error_at(self._path, line, ".".join(key), message)


def error_at(path: Path, line: int, key: str, message: str) -> InputError:
    return InputError(printable(f"{path}:{line}: {key}: {message}" if key else f"{path}:{line}: {message}"))


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1
