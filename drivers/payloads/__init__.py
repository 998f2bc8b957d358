"""Bytes to values, one file a format."""
