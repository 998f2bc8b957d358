"""Why a port or a control line cannot be used, and the cure."""

import errno

_MISSING = "does not exist. Plug the module in, or look for its name in /dev/serial/by-id"
_FORBIDDEN = "may not be opened by this user. Add the user to the group that owns the port, usually dialout"
_BUSY = "is in use. Stop the program that holds it, such as another modegate, ModemManager or a terminal"
_CAUSES = {
    errno.ENOENT: _MISSING,
    errno.ENODEV: _MISSING,
    errno.ENXIO: _MISSING,
    errno.EACCES: _FORBIDDEN,
    errno.EPERM: _FORBIDDEN,
    errno.EBUSY: _BUSY,
    errno.EAGAIN: _BUSY,
}


class LinkError(Exception):
    """A port or a control line cannot be used. The message names the cause and the cure."""


def explain(port: str, error: Exception) -> LinkError:
    """Why `port` did not open."""
    cause = _CAUSES.get(getattr(error, "errno", None) or 0)
    return LinkError(f"{port} {cause or f'does not work as a serial port ({error}). Check the port and its baud rate'}")
