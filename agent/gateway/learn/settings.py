"""The top-level YAML keys of this part."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from ....drivers.settings import About, SettingError

if TYPE_CHECKING:
    from ..config import Config


@dataclass(frozen=True, kw_only=True)
class LearnSettings:
    learning: Annotated[bool, About("Whether the gateway learns new traffic, and runs what it has learned.")] = True

    def check(self, config: "Config") -> None:
        """Raise `SettingError` for what does not go with the rest of the file."""
        if config.fleet.federation and not self.learning:
            raise SettingError("learning", "a gateway in a federation learns", "Remove this, or `federation`.")
