"""The objects of BTHome v2 that have a fixed size, by id."""

from .format import Value
from .quantity import Flag, Quantity

_BUTTON_EVENTS = {
    0x00: "none",
    0x01: "press",
    0x02: "double_press",
    0x03: "triple_press",
    0x04: "long_press",
    0x05: "long_double_press",
    0x06: "long_triple_press",
    0x80: "hold_press",
    0x81: "hold_release",
}
# Ids 0x15 to 0x2D, in order.
_FLAGS = """battery_low battery_charging carbon_monoxide cold connected door_open garage_door_open gas heat light
    unlocked wet motion moving occupancy plugged_in presence problem running safe smoke sound tamper vibration
    window_open"""


class _Button(Quantity):
    def value(self, raw: int) -> Value:
        return _BUTTON_EVENTS.get(raw)


class _Dimmer(Quantity):
    def value(self, raw: int) -> Value:
        steps, event = divmod(raw, 256)
        return {0: 0, 1: -steps, 2: steps}.get(event)


OBJECTS = {
    0x01: Quantity("battery", "%", size=1),
    0x02: Quantity("temperature", "°C", 0.01, signed=True),
    0x03: Quantity("humidity", "%", 0.01),
    0x04: Quantity("pressure", "hPa", 0.01, size=3),
    0x05: Quantity("illuminance", "lx", 0.01, size=3),
    0x06: Quantity("mass", "kg", 0.01),
    0x07: Quantity("mass", "lb", 0.01),
    0x08: Quantity("dew_point", "°C", 0.01, signed=True),
    0x09: Quantity("count", size=1),
    0x0A: Quantity("energy", "kWh", 0.001, size=3),
    0x0B: Quantity("power", "W", 0.01, size=3),
    0x0C: Quantity("voltage", "V", 0.001),
    0x0D: Quantity("pm25", "µg/m³"),
    0x0E: Quantity("pm10", "µg/m³"),
    0x0F: Flag("on"),
    0x10: Flag("powered"),
    0x11: Flag("open"),
    0x12: Quantity("co2", "ppm"),
    0x13: Quantity("tvoc", "µg/m³"),
    0x14: Quantity("moisture", "%", 0.01),
    **{number: Flag(name) for number, name in enumerate(_FLAGS.split(), start=0x15)},
    0x2E: Quantity("humidity", "%", size=1),
    0x2F: Quantity("moisture", "%", size=1),
    0x3A: _Button("button", size=1),
    0x3C: _Dimmer("dimmer_steps"),
    0x3D: Quantity("count"),
    0x3E: Quantity("count", size=4),
    0x3F: Quantity("rotation", "°", 0.1, signed=True),
    0x40: Quantity("distance", "mm"),
    0x41: Quantity("distance", "m", 0.1),
    0x42: Quantity("duration", "s", 0.001, size=3),
    0x43: Quantity("current", "A", 0.001),
    0x44: Quantity("speed", "m/s", 0.01),
    0x45: Quantity("temperature", "°C", 0.1, signed=True),
    0x46: Quantity("uv_index", scale=0.1, size=1),
    0x47: Quantity("volume", "L", 0.1),
    0x48: Quantity("volume", "mL"),
    0x49: Quantity("flow", "m³/h", 0.001),
    0x4A: Quantity("voltage", "V", 0.1),
    0x4B: Quantity("gas", "m³", 0.001, size=3),
    0x4C: Quantity("gas", "m³", 0.001, size=4),
    0x4D: Quantity("energy", "kWh", 0.001, size=4),
    0x4E: Quantity("volume", "L", 0.001, size=4),
    0x4F: Quantity("water", "L", 0.001, size=4),
    0x50: Quantity("unix_time", "s", size=4),
    0x51: Quantity("acceleration", "m/s²", 0.001),
    0x52: Quantity("gyroscope", "°/s", 0.001),
    0x55: Quantity("stored_volume", "L", 0.001, size=4),
    0x56: Quantity("conductivity", "µS/cm"),
    0x57: Quantity("temperature", "°C", size=1, signed=True),
    0x58: Quantity("temperature", "°C", 0.35, size=1, signed=True),
    0x59: Quantity("count", size=1, signed=True),
    0x5A: Quantity("count", signed=True),
    0x5B: Quantity("count", size=4, signed=True),
    0x5C: Quantity("power", "W", 0.01, size=4, signed=True),
    0x5D: Quantity("current", "A", 0.001, signed=True),
    0x5E: Quantity("direction", "°", 0.01),
    0x5F: Quantity("precipitation", "mm", 0.1),
    0x60: Quantity("channel", size=1),
    0x61: Quantity("rotational_speed", "rpm"),
    0x62: Quantity("speed", "m/s", 0.000001, size=4, signed=True),
    0x63: Quantity("acceleration", "m/s²", 0.000001, size=4, signed=True),
    0x64: Quantity("light_level", size=1),
    0x65: Quantity("settings_revision", size=1),
    0x66: Quantity("frequency", "Hz", 0.01),
    0x67: Quantity("progress", "%", size=1),
}
