"""Deciding where to listen. No I/O and no clock of its own."""
