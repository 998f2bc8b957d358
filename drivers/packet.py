"""What a radio hands to the gateway."""

from dataclasses import dataclass


@dataclass(slots=True)
class Packet:
    """Bytes heard once."""

    data: bytes
    #: The sender as the module names it, in the form that the driver's `parse_address` gives.
    address: str | None = None
    #: What the link says the bytes are, such as `zcl:0402`, `service:fcd2` or `manufacturer:0499`. Empty if nothing.
    content: str = ""
    rssi_dbm: float | None = None
    snr_db: float | None = None
    airtime_s: float = 0.0
    #: `time.monotonic()` when the bytes were read.
    at: float = 0.0
    #: The driver's mode settings at that moment.
    mode: object = None
