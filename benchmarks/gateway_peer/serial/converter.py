"""Decodes the benchmark's line for the peer. Each reading gets its own millisecond, or the peer would merge them."""

from thingsboard_gateway.gateway.entities.converted_data import ConvertedData
from thingsboard_gateway.gateway.entities.datapoint_key import DatapointKey
from thingsboard_gateway.gateway.entities.telemetry_entry import TelemetryEntry

COUNTER, TEMPERATURE = DatapointKey("counter"), DatapointKey("temperature_c")
FIRST_MS = 1_700_000_000_000


class LineConverter:
    def __init__(self, config, logger):
        self._device = config["name"]

    def convert(self, config, data):
        counter, temperature = data.split(b",")
        converted = ConvertedData(self._device, "default")
        values = {COUNTER: int(counter), TEMPERATURE: float(temperature)}
        converted.add_to_telemetry(TelemetryEntry(values, FIRST_MS + int(counter)))
        return converted
