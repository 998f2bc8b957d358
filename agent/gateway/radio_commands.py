"""Passes a technician's request, such as opening a ZigBee network for joining, to a radio's driver."""

from collections.abc import AsyncGenerator
from typing import Any

from ...drivers.radio import RadioError
from ...drivers.settings import SettingError
from ..service.errors import UserError
from .context import Context
from .names import find_name


async def radio_command(
    context: Context, radio: str, name: str, arguments: dict[str, Any]
) -> AsyncGenerator[dict[str, Any], None]:
    try:
        supervisor = context.director.supervisors[find_name((), radio, context.director.supervisors, "radio")]
        mode = supervisor.mode or supervisor.config.modes[0]
        yield await context.director.borrow(mode, mode.power_mw, lambda driver: driver.command(name, arguments))
    except SettingError as error:
        raise UserError(f"{error.cause}. {error.suggestion}") from None
    except RadioError as error:
        raise UserError(f"radio {radio}: {error}") from None
