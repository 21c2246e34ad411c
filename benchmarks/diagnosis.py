"""Whether errors planted in real references get their known cause, and what POWER and task metrics cost."""

import random
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from pypinyin import Style, lazy_pinyin

from benchmarks import measure, scoring
from werwatch.pipeline import align
from werwatch.pipeline.demo.simulator import data_lines
from werwatch.pipeline.phonetics.causes import diagnose
from werwatch.pipeline.text.script import tokenise

TRIALS = 500

Plant = Callable[[list[str], random.Random], list[str] | None]


def swapping(groups: list[list[str]]) -> Plant:
    """Put one member of a group for another."""
    others = {word: [other for other in group if other != word] for group in groups for word in group if len(group) > 1}

    def plant(tokens: list[str], draw: random.Random) -> list[str] | None:
        if not (places := [place for place, token in enumerate(tokens) if token in others]):
            return None
        at = draw.choice(places)
        return [*tokens[:at], draw.choice(others[tokens[at]]), *tokens[at + 1 :]]

    return plant


def listed_english() -> tuple[list[list[str]], list[list[str]]]:
    """The simulator's model-written lists of same and near sounds, which owe nothing to the pronouncing dictionary."""
    groups = [line.split() for line in data_lines("confusions.txt") if line.isascii()]
    boundary = groups.index(["fifteen", "fifty"])
    return groups[:boundary], groups[boundary:]


def by_pinyin(characters: set[str]) -> tuple[list[list[str]], list[list[str]]]:
    """Characters with the same pinyin, and with pinyin that a southern accent would merge."""
    same, merged = defaultdict(list), defaultdict[str, dict[str, str]](dict)
    for character in sorted(characters):
        (reading,) = lazy_pinyin(character, Style.TONE3)
        same[reading].append(character)
        merged[re.sub(r"(?<=^[zcs])h|(?<=[aei]n)g", "", reading)][reading] = character
    return list(same.values()), [list(group.values()) for group in merged.values()]


STRETCHES: dict[str, Plant] = {
    "truncation": lambda tokens, draw: tokens[: -draw.randint(3, 6)],
    "loop": lambda tokens, draw: tokens + tokens[-draw.randint(1, 3) :] * draw.randint(4, 9),
}


def causes() -> None:
    measure.header("language", "planted", "its cause", "errors given that cause")
    english = [ref.split() for ref, _ in scoring.clean_english(2620)]
    mandarin = [tokenise(ref) for ref, _ in scoring.real("aishell1/ref.txt", "aishell1/ref.txt")]
    for language, sentences, (same, near), invented, mark in (
        ("English", english, listed_english(), ["thanks", "for", "watching", "everyone"], ","),
        ("Mandarin", mandarin, by_pinyin({token for tokens in mandarin for token in tokens}), list("请点赞订阅"), "，"),
    ):
        plants: dict[tuple[str, str], Plant] = {
            ("same sound", "language model"): swapping(same),
            ("near sound", "acoustics"): swapping(near),
            ("case and punctuation", "post-processing"): lambda tokens, draw, mark=mark: [
                tokens[0].title() + mark,
                *tokens[1:],
            ],  # type: ignore[misc]
            ("hallucination", "dropped or invented"): lambda tokens, draw, invented=invented: tokens + invented,  # type: ignore[misc]
        } | {(name, "dropped or invented"): plant for name, plant in STRETCHES.items()}
        for (planted, cause), plant in plants.items():
            draw, found = random.Random(0), []
            for tokens in draw.sample([tokens for tokens in sentences if len(tokens) > 7], TRIALS):
                if hyp := plant(tokens, draw):
                    found += diagnose(align(" ".join(tokens), " ".join(hyp), profile="verbatim"))
            share = sum(each.errors for each in found if each.cause == cause) / sum(each.errors for each in found)
            measure.row(language, planted, cause, f"{share:.1%}")


def costs(folder: Path) -> None:
    measure.header("whole process", "plain", "with it", "ratio")
    systems = sorted(path.name for path in (measure.corpora() / "librispeech-raw").glob("*.json.gz"))
    english = scoring.real("librispeech-raw/ref.tsv", *(f"librispeech-raw/{name}" for name in systems))
    files = scoring.write(folder, scoring.repeated(english, 20_000))
    plain, power = (measure.process([measure.WERWATCH, "score", *files, *flag]).seconds for flag in ([], ["--power"]))
    measure.row("`score --power`, 20,000 utterances", f"{plain:.2f} s", f"{power:.2f} s", f"{power / plain:.1f}x")

    (folder / "terms.txt").write_text(
        "\n".join(sorted({word for ref, _ in english for word in ref.split() if len(word) > 9}))
    )
    seconds = []
    for name, settings in (("bare", "automatic_metrics = false"), ("full", 'terms = "../terms.txt"')):
        werwatch = [measure.WERWATCH, "-w", str(folder / name)]
        measure.process([*werwatch, "init"])
        (folder / name / "werwatch.toml").write_text(f"[testsets.t]\n{settings}")
        measure.process([*werwatch, "testset", "add", "t", files[0]])
        seconds.append(measure.process([*werwatch, "ingest", files[1], "--testset", "t", "--system", "s"]).seconds)
    measure.row(
        "storing that run with all task metrics and terms",
        *(f"{each:.2f} s" for each in seconds),
        f"{seconds[1] / seconds[0]:.1f}x",
    )


def main() -> None:
    causes()
    print()
    with tempfile.TemporaryDirectory() as folder:
        costs(Path(folder))
