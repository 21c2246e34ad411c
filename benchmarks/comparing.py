"""Comparing two stored runs of 100,000 simulated utterances, beside kaldialign's bootstrap."""

import random
import tempfile

import kaldialign

from benchmarks import measure
from werwatch.pipeline import Workspace, compare, score
from werwatch.pipeline.demo.simulator import Simulator, data_lines

UTTERANCES = 100_000


def main() -> None:
    texts = random.Random(0).choices(data_lines("english_sentences.txt"), k=UTTERANCES)
    ids, simulator = [f"s{row % 200}-{row}" for row in range(UTTERANCES)], Simulator(texts, seed=0)
    base, new = (simulator.transcribe(0.06, variation=0.3, seed=seed).to_pylist() for seed in (1, 2))
    words = [[text.split() for text in side] for side in (texts, base, new)]
    peer = measure.call(lambda: kaldialign.bootstrap_wer_ci(*words), repeats=1)
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace.create(folder)
        workspace.add_testset("big", dict(zip(ids, texts, strict=True)), speaker_pattern=r"^s\d+")
        for day, outputs in enumerate((base, new), 1):
            workspace.ingest(dict(zip(ids, outputs, strict=True)), testset="big", system="asr", date=f"2026-01-0{day}")
        sides = ("big", "asr@2026-01-01", "asr@2026-01-02")
        timings = {
            "stored runs: the interval": lambda: Workspace(folder).compare(*sides).difference.interval,
            "stored runs: all that `compare` reports": lambda: Workspace(folder).compare(*sides).as_dict(),
            "from text: both scored, and the interval": lambda: compare(score(texts, base), score(texts, new)).verdict,
        }
        measure.header("work", "werwatch", "kaldialign's 10,000 resamples", "ratio")
        for work, function in timings.items():
            seconds = measure.call(function)
            measure.row(work, f"{seconds:.2f} s", f"{peer:.1f} s", f"{peer / seconds:.0f}x")
