"""Text that can be said in more than one way, and sclite's notation for it."""

import re
from dataclasses import dataclass
from typing import Protocol

ALTERNATION = re.compile(r"\{ (?=[^{}]*? / )([^{}]*+)(?<= )\}")


class Choice(Protocol):
    """A hashable stretch of text with several right readings, such as a number in digits."""

    def readings(self) -> list[str]:
        """Every way to say it. The first is canonical: the one that a reference is given."""


@dataclass(frozen=True)
class Wordings:
    """A choice among listed wordings."""

    listed: tuple[str, ...]

    @classmethod
    def parse(cls, alternatives: str) -> "Wordings":
        """Read the inside of `{ will / shall }`, where `@` stands for saying nothing."""
        return cls(tuple(wording.replace("@", "") for wording in alternatives.split(" / ")))

    def readings(self) -> list[str]:
        return list(self.listed)
