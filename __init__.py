"""A multi-radio gateway that learns when each sensor speaks and is listening when it does."""

__version__ = "0.1.0"
