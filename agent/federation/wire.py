"""A message as bytes: a line of JSON, the aggregator's signature of that line if it needs one, and an attachment."""

import json
from dataclasses import fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, get_args, get_origin

from .messages import Ballot, Body, Call, Order
from .signing import SIGNATURE_BYTES, Signer, is_signed

#: Raised only for a change that older releases would misread. They ignore keys that they do not know.
PROTOCOL = 1
MAX_LINE_BYTES = 4096
_MAX_NUMBER = 2**53
_MAX_TEXT = 64
_SIGNED = (Call, Order, Ballot)
_KINDS = {kind.__name__: kind for kind in get_args(Body)}


class RefusedError(Exception):
    """Its one argument is the reason under which the message is counted."""

    @property
    def reason(self) -> str:
        return str(self)


def encode(body: Body, attachment: bytes = b"", signer: Signer | None = None) -> bytes:
    said = {"protocol": PROTOCOL, "kind": type(body).__name__, **_said(body)}
    line = json.dumps(said, separators=(",", ":"), default=_said).encode()
    return b"".join((line, b"\n", signer.sign(line) if signer else b"", attachment))


def decode(payload: bytes, public_key: bytes) -> tuple[Body, bytes]:
    """The message and its attachment. Raises `RefusedError`."""
    if (end := payload.find(b"\n", 0, MAX_LINE_BYTES)) < 0:
        raise RefusedError("malformed")
    line, rest = payload[:end], payload[end + 1 :]
    try:
        given = json.loads(line)
        if given["protocol"] != PROTOCOL:
            raise RefusedError("other_protocol")
        kind = _KINDS[given["kind"]]
        body: Body = _checked(given, kind)
    except (ValueError, KeyError, TypeError, RecursionError):
        raise RefusedError("malformed") from None
    if kind not in _SIGNED:
        return body, rest
    if not is_signed(public_key, rest[:SIGNATURE_BYTES], line):
        raise RefusedError("bad_signature")
    return body, rest[SIGNATURE_BYTES:]


def _said(part: object) -> dict[str, Any]:
    return {name: value for name, value in vars(part).items() if value is not None}


@cache
def _parts(kind: Any) -> list[tuple[str, Any]]:
    return [(field.name, field.type) for field in fields(kind)]


def _checked(value: Any, wanted: Any) -> Any:
    found = type(value)
    if wanted is float and found in (int, float):
        if not abs(value) < _MAX_NUMBER:
            raise RefusedError("non_finite")
        return float(value)
    if isinstance(wanted, UnionType):  # always of one type and None
        return None if value is None else _checked(value, get_args(wanted)[0])
    if found is list and get_origin(wanted) is tuple:
        return tuple(_checked(item, get_args(wanted)[0]) for item in value)
    if found is dict and isinstance(wanted, type) and is_dataclass(wanted):
        return wanted(*[_checked(value.get(name), type_) for name, type_ in _parts(wanted)])
    if found is not wanted or (found is int and not 0 <= value < _MAX_NUMBER):
        raise ValueError
    if found is str and not (len(value) <= _MAX_TEXT and value.isprintable()):
        raise ValueError
    return value
