"""Ways to watch a running gateway: its sensors, events, page, metrics and Modbus server."""
