"""The radio interface, and one adapter a module."""
