"""Text that can be said in more than one way."""

from dataclasses import dataclass
from typing import Protocol


class Choice(Protocol):
    """A hashable stretch of text with several right readings, such as a number in digits."""

    def readings(self) -> list[str]:
        """Every way to say it. The first is canonical: the one that a reference is given."""


@dataclass(frozen=True)
class Wordings:
    """A choice among listed wordings."""

    listed: tuple[str, ...]

    def readings(self) -> list[str]:
        return list(self.listed)
