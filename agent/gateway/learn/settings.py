"""The top-level YAML keys of this part."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..config import Config


@dataclass(frozen=True, kw_only=True)
class LearnSettings:
    def check(self, config: "Config") -> None:
        """Raise `SettingError` for what does not go with the rest of the file."""
