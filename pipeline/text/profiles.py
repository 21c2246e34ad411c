"""Profiles: named ways to turn text into tokens."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from werwatch.pipeline.text import default
from werwatch.pipeline.text.choice import Choice
from werwatch.pipeline.text.script import tokenise


@dataclass(frozen=True)
class Profile:
    """Most text is normalised a piece at a time, so that each distinct piece is handled once.

    A piece is a Han character or a run of other text between spaces. An utterance with a piece that `needs_context`
    goes through `parse` first, and the plain stretches that this leaves go on to `words`.
    """

    words: Callable[[str], list[str]]
    needs_context: Callable[[str], bool] = lambda piece: False
    parse: Callable[[str, bool], list[str | Choice]] = lambda text, mandarin: [text]


@cache
def _whisper() -> Callable[[str], str]:
    from whisper_normalizer.english import EnglishTextNormalizer

    normaliser: Callable[[str], str] = EnglishTextNormalizer()
    return normaliser


PROFILES = {
    "default": Profile(default.words, default.needs_context, default.parse),
    "verbatim": Profile(tokenise),
    "whisper": Profile(tokenise, lambda piece: True, lambda text, mandarin: [_whisper()(text)]),
    "sclite": Profile(lambda piece: tokenise(piece.lower())),
}
