"""A JSON object. Nested values get joined names: `{"gas": {"ch4": 1}}` gives `gas_ch4`."""

import json
import re
from dataclasses import dataclass
from typing import Annotated, Any

from ..packet import Packet
from ..settings import About
from .addresses import typed_integer
from .format import Decoded, MisfitError, PayloadFormat, Value

_MAX_BYTES = 2048
_MAX_DEPTH = 4
_MAX_NAME = 64
_LARGEST_NUMBER = 1e300
_WORD_BREAK = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z][a-z]|[A-Z]$)")


class _Members(list[tuple[str, Any]]):
    """An object's members as written, so that a repeated key is noticed."""


@dataclass(frozen=True, kw_only=True)
class JsonSettings:
    sender: Annotated[str | None, About("The key that names the sender. Every packet must then have it.")] = None
    counter: Annotated[str, About("The key that counts readings, if the object has it.")] = "counter"


class JsonObject(PayloadFormat[JsonSettings]):
    settings_type = JsonSettings

    def __init__(self, settings: JsonSettings) -> None:
        super().__init__(settings)
        self._parser = json.JSONDecoder(object_pairs_hook=_Members)
        self._sender, self._counter = _snake_case(settings.sender or ""), _snake_case(settings.counter)

    def decode(self, packet: Packet) -> Decoded:
        if len(packet.data) > _MAX_BYTES:
            raise MisfitError(f"longer than {_MAX_BYTES} bytes")
        try:
            document = self._parser.decode(packet.data.rstrip(b"\0").decode())
        except (ValueError, RecursionError):
            raise MisfitError("not JSON") from None
        if not isinstance(document, _Members):
            raise MisfitError("not a JSON object")
        values: dict[str, Value] = {}
        _flatten(document, "", 1, values)
        sender, counter = values.pop(self._sender, None), values.pop(self._counter, None)
        if self._sender and not (type(sender) in (int, str) and 0 < len(str(sender)) <= _MAX_NAME):
            raise MisfitError("the sender is missing, or neither a whole number nor a name")
        if counter is not None and not (type(counter) is int and 0 <= counter < 1 << 63):
            raise MisfitError("the counter is not a whole number")
        return Decoded(values, sender=None if sender is None else self.parse_sender(str(sender)), counter=counter)

    def parse_sender(self, text: str) -> str | None:
        if not self._sender:
            return None
        number = typed_integer(text)
        return text if number is None else str(number)


def _snake_case(key: str) -> str:
    return _WORD_BREAK.sub("_", key).strip("_").lower()


def _flatten(container: list[Any], prefix: str, depth: int, values: dict[str, Value]) -> None:
    if depth > _MAX_DEPTH:
        raise MisfitError(f"nested more than {_MAX_DEPTH} deep")
    for key, value in container if isinstance(container, _Members) else enumerate(container):
        name = prefix + _snake_case(str(key))
        if not 0 < len(name) <= _MAX_NAME or name in values:
            raise MisfitError(f"a name is empty, repeated or longer than {_MAX_NAME} characters")
        if isinstance(value, list):
            _flatten(value, f"{name}_", depth + 1, values)
            continue
        if isinstance(value, int | float) and not abs(value) < _LARGEST_NUMBER:
            raise MisfitError("a number is not finite")
        # JSON can spell half of a surrogate pair, which no UTF-8 can hold.
        values[name] = value.encode(errors="replace").decode() if isinstance(value, str) else value
