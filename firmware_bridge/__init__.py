"""The wire: the serial link, one I/O-free codec a firmware, and control lines."""
