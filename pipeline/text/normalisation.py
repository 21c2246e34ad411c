"""Everything that decides which differences between two texts count as errors."""

import hashlib
import json
from dataclasses import dataclass

from werwatch.pipeline.errors import InputError
from werwatch.pipeline.text.profiles import PROFILES
from werwatch.pipeline.text.script import Script

UNITS = ("word", "char")

SCORER_VERSION = 1
"""Raised whenever the same texts and settings would give other counts. Workspaces then rescore their history."""


@dataclass(frozen=True)
class Rules:
    """A team's own conventions, applied after the profile.

    Each group in `equivalent` lists words or phrases that count as its first. Those in `ignore` are dropped.
    """

    equivalent: tuple[tuple[str, ...], ...] = ()
    ignore: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if any(isinstance(each, str) for each in (self.equivalent, self.ignore, *self.equivalent)):
            raise InputError('rules are lists: equivalent=[["wifi", "wi fi"]], ignore=["you know"]')

    @property
    def digest(self) -> str:
        """A short hash that does not depend on the order in which the rules were written."""
        if not self.equivalent and not self.ignore:
            return "none"
        groups = sorted([*group[:1], *sorted(group[1:])] for group in self.equivalent)
        return hashlib.sha256(json.dumps([groups, sorted(self.ignore)]).encode()).hexdigest()[:8]


NO_RULES = Rules()


@dataclass(frozen=True)
class Normalisation:
    profile: str = "default"
    unit: str = "word"
    rules: Rules = NO_RULES

    def __post_init__(self) -> None:
        if self.profile not in PROFILES:
            raise InputError(f'there is no profile "{self.profile}"; choose from {", ".join(PROFILES)}')
        if not isinstance(self.rules, Rules):
            raise InputError("rules must be given as Rules(equivalent=..., ignore=...)")
        if self.unit not in UNITS:
            raise InputError(f'there is no unit "{self.unit}"; choose from {", ".join(UNITS)}')

    def signature(self, revision: str) -> str:
        """What two scores must share to be comparable."""
        rules = self.rules.digest
        return f"refs:{revision}|profile:{self.profile}|unit:{self.unit}|rules:{rules}|scorer:{SCORER_VERSION}"

    def metric(self, script: Script) -> str:
        """The customary name of the error rate: WER, CER or, for code-switched text, MER."""
        return "CER" if self.unit == "char" else {"words": "WER", "characters": "CER", "mixed": "MER"}[script]
