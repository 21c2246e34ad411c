"""Counts and alignments, against a plain dynamic programme, jiwer and sclite."""

import random
import re
import subprocess
from collections import Counter

import jiwer
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import program
from werwatch.pipeline import Counts, align, score, score_files

sentences = st.lists(st.sampled_from(["a", "b", "c", "dd", "你", "好"]), max_size=12)


def plain(ref, hyp):
    """(errors, substitutions, deletions, insertions), fewest errors first and then fewest substitutions."""
    row = [(j, 0, 0, j) for j in range(len(hyp) + 1)]
    for i, wanted in enumerate(ref, 1):
        above, row = row, [(i, 0, i, 0)]
        for j, said in enumerate(hyp, 1):
            moves = (above[j - 1], (wanted != said,) * 2 + (0, 0)), (above[j], (1, 0, 1, 0)), (row[-1], (1, 0, 0, 1))
            row.append(min(tuple(map(sum, zip(*move, strict=True))) for move in moves))
    return row[-1]


def split(result):
    return result.substitutions, result.deletions, result.insertions


def split_of(steps):
    counted = Counter(step.operation for step in steps)
    return counted["substitution"], counted["deletion"], counted["insertion"]


@given(st.lists(st.tuples(sentences, sentences), min_size=1, max_size=5))
def test_each_utterance_agrees_with_a_plain_programme(pairs):
    rows = score(*([" ".join(pair[side]) for pair in pairs] for side in (0, 1)), profile="verbatim").rows.to_pylist()
    found = [(row["errors"], row["substitutions"], row["deletions"], row["insertions"]) for row in rows]
    assert found == [plain(*pair) for pair in pairs]


@given(st.lists(st.tuples(sentences.filter(bool), sentences), min_size=1, max_size=5))
def test_totals_agree_with_jiwer(pairs):
    refs, hyps = ([" ".join(pair[side]) for pair in pairs] for side in (0, 1))
    assert score(refs, hyps, profile="verbatim").error_rate == pytest.approx(jiwer.wer(refs, hyps))


messy = st.lists(st.sampled_from([*"ab 你號，'-.$%2019\t\u3000", "um", "[x]", "two", "Dr", " { a / @ } "]), max_size=14)


@given(
    messy.map("".join),
    messy.map("".join),
    st.sampled_from(["default", "verbatim", "sclite"]),
    st.sampled_from(["word", "char"]),
)
def test_the_diff_adds_up_to_the_counts(ref, hyp, profile, unit):
    result, steps = score([ref], [hyp], profile=profile, unit=unit), align(ref, hyp, profile=profile, unit=unit)
    assert split_of(steps) == split(result)
    assert sum(bool(step.ref) for step in steps) == result.ref_tokens


@pytest.mark.parametrize("error_rate", [0.1, 0.5, 1.0])
def test_a_long_recording_that_is_cut_up_keeps_its_exact_total(error_rate):
    draw = random.Random(1)
    ref = [f"w{draw.randrange(300)}" for _ in range(7000)]
    edits = (lambda word: [], lambda word: [word, "x"], lambda word: [f"w{draw.randrange(300)}"])
    hyp = [said for word in ref for said in (draw.choice(edits)(word) if draw.random() < error_rate else [word])]
    ref, hyp = " ".join(ref), " ".join(hyp)
    result, steps = score([ref], [hyp], profile="verbatim"), align(ref, hyp, profile="verbatim")
    assert result.error_rate == pytest.approx(jiwer.wer(ref, hyp))
    assert split_of(steps) == split(result)
    assert " ".join(step.hyp for step in steps if step.hyp) == hyp


def test_batches_on_threads_and_a_vocabulary_past_the_surrogates():
    refs = [f"a{n} b{n} c{n} d{n} e{n} shared" for n in range(80_000)]
    hyps = [text.replace("c", "x") if n % 4 == 0 else text for n, text in enumerate(refs)]
    result = score(refs, hyps, profile="verbatim")
    assert result.rows["errors"].to_pylist() == [1, 0, 0, 0] * 20_000


def test_the_863_evaluation_s_example():
    result = score(["新增四百万千瓦时的强大电流输入云南的电网"], ["新增四百花钱忙时的枪打电流于树绿云南电网"])
    assert (*split(result), result.error_rate) == (7, 1, 1, 0.45)


def test_counts_add_and_rates_are_pooled():
    total = score(["好"], ["号"]) + score(["请把客厅的空调打开"], ["请把客厅的空调打开"])
    assert total == Counts(ref_tokens=10, substitutions=1, utterances=2, sentence_errors=1)
    assert (total.error_rate, total.sentence_error_rate) == (0.1, 0.5)


@pytest.mark.parametrize("alternations", [False, True])
def test_the_sclite_profile_agrees_with_sclite(write, alternations):
    draw = random.Random(7)

    def sentence(choices):
        return " ".join(draw.choices(["a", "B", "b", "c", "d", *choices], k=draw.randrange(12)))

    choices = ["{ a / c }", "{ d / @ }", "{ a b / c }"] if alternations else []
    ref = write("ref.trn", "".join(f"{sentence(choices)} (s_{n:04})\n" for n in range(1500)))
    hyp = write("hyp.trn", "".join(f"{sentence([])} (s_{n:04})\n" for n in range(1500)))
    command = [program("sctk"), "sclite", "-r", ref, "-h", hyp, "-i", "spu_id", "-o", "pra", "stdout"]
    printed = re.findall(r"Scores: \(#C #S #D #I\) \d+ (\d+) (\d+) (\d+)", subprocess.check_output(command, text=True))
    rows = score_files(ref, hyp, profile="sclite").rows.to_pylist()
    assert [(row["substitutions"], row["deletions"], row["insertions"]) for row in rows] == [
        tuple(map(int, each)) for each in printed
    ]
