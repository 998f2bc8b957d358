"""The demo and its embedded broker."""
