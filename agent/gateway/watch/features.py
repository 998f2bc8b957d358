"""What this part adds to the daemon."""

from ..context import Feature
from .commands import serve_commands
from .events import report_silence
from .home_assistant import announce_sensors
from .modbus import serve_modbus
from .page import serve_page

FEATURES: tuple[Feature, ...] = (serve_commands, report_silence, serve_page, announce_sensors, serve_modbus)
