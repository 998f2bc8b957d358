"""Firmware emulators, the air they share, and the contract suite for driver authors."""
