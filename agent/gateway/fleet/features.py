"""What this part adds to the daemon."""

from ..context import Feature

FEATURES: tuple[Feature, ...] = ()
