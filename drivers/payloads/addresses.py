"""Senders' addresses as people type them."""

import re

_INTEGER = re.compile(r"(?P<hex>0[xX][0-9a-fA-F]{1,16})|[+-]?[0-9]{1,20}")


def typed_integer(text: str) -> int | None:
    """`12`, `0012` and `0x0c` are all twelve."""
    found = _INTEGER.fullmatch(text.strip())
    return int(found[0], 16 if found["hex"] else 10) if found else None


def numeric_sender(text: str, largest: int) -> str:
    number = typed_integer(text)
    if number is None or not 0 <= number <= largest:
        raise ValueError(f"the sender is a number from 0 to {largest}, such as 12 or 0x0c")
    return str(number)


def hex_digits(text: str) -> str | None:
    """Upper-case digits without separators, or `None` if that is not what the text is."""
    digits = re.sub(r"[\s:-]", "", text).upper().removeprefix("0X")
    return digits if re.fullmatch(r"[0-9A-F]+", digits) else None


def hex_address(text: str, what: str, example: str) -> str:
    """An address with as many digits as `example`."""
    digits, wanted = hex_digits(text), len(example.replace(":", ""))
    if digits is None or len(digits) != wanted:
        raise ValueError(f"{what} has {wanted} hexadecimal digits, such as {example}")
    return digits
