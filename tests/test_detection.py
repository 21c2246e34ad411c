"""What opens an incident, and what does not."""

import random
from datetime import date, timedelta

import pytest

from support import REFS, configure, day, drop, outputs, play
from werwatch.pipeline import Workspace


def story(workspace):
    return [(each.kind, each.rule, each.state, each.opened_on, each.ended_on) for each in workspace.incidents(all=True)]


def jitter(count, seed=0, level=300):
    draw = random.Random(seed)
    return [round(draw.gauss(level, 5)) for _ in range(count)]


def test_a_step_opens_one_incident_which_a_rollback_resolves(workspace):
    play(workspace, [300] * 5 + [315] * 3)
    (incident,) = workspace.incidents()
    assert (incident.opened_on, incident.value, incident.baseline) == (day(5), 315 / 2000, pytest.approx(0.15))
    assert incident.threshold == pytest.approx(0.15 * 1.03)
    play(workspace, [300], start=8)
    assert story(workspace) == [("regression", "step", "resolved", day(5), day(8))]


@pytest.mark.parametrize(
    "errors",
    [[300] * 5 + [308], [20] * 5 + [25], [300] * 5 + [200, 300], jitter(80)],
    ids=["under the floor", "a handful", "a lucky day", "jitter"],
)
def test_what_is_no_regression(workspace, errors):
    play(workspace, errors)
    assert story(workspace) == []


def test_a_second_run_is_judged_by_the_paired_test(workspace):
    play(workspace, [300, 360])
    assert story(workspace) == [("regression", "step", "open", day(1), None)]


def test_a_slow_drift_cannot_carry_the_baseline_with_it(workspace):
    play(workspace, jitter(28) + [errors + n for n, errors in enumerate(jitter(45, seed=1))])
    (incident,) = workspace.incidents(all=True)
    assert day(28) <= incident.onset < incident.opened_on < day(60)


def test_the_baseline_follows_a_lasting_improvement(workspace):
    play(workspace, [300] * 5 + [240] * 5 + [270])
    assert [incident.baseline for incident in workspace.incidents()] == [pytest.approx(0.12)]


def test_one_broken_speaker_is_found_under_a_level_total(workspace):
    shifted = outputs(270) | {key: text for key, text in outputs(57, only="s3").items() if key.startswith("s3")}
    play(workspace, [300] * 5 + [shifted])
    (incident,) = workspace.incidents()
    assert (incident.slice_column, incident.slice_value, workspace.runs()[-1].errors) == ("speaker", "s3", 300)


def test_more_wrong_sentences_are_found_under_a_level_total(workspace):
    few = REFS | {key: text.replace("the", "a") for key, text in REFS.items() if int(key[-2:]) < 5}
    play(workspace, [few] * 3 + [100])
    assert [incident.metric for incident in workspace.incidents()] == ["sentence_error_rate"]


def test_a_ceiling_needs_no_baseline_and_settings_are_layered(workspace):
    configure(workspace, "[alerts]\nceiling = 0.1\n[testsets.calls.systems.lenient]\nalerts = { ceiling = 0.2 }")
    play(workspace, [300], system="lenient")
    play(workspace, [300, 150])
    assert story(workspace) == [("regression", "ceiling", "resolved", day(0), day(1))]


@pytest.mark.parametrize(
    ("rule", "bad"),
    [
        ("partial", dict(list(outputs(300).items())[:150])),
        ("partial", dict(list(outputs(300).items())[:198])),
        ("empty", outputs(300) | dict.fromkeys(list(REFS)[:20], "")),
        ("looping", outputs(300) | dict.fromkeys(list(REFS)[:20], "thank you " * 20)),
        ("unreadable", "x9 nobody asked"),
    ],
)
def test_bad_data_is_a_data_incident_and_never_a_regression(workspace, rule, bad):
    play(workspace, [300] * 3 + [bad, bad])
    assert story(workspace) == [("data", rule, "open", day(3), None)]
    play(workspace, [300], start=5)
    assert story(workspace) == [("data", rule, "resolved", day(3), day(5))]
    assert workspace.trends()[0].baseline == pytest.approx(0.15)


def test_bad_data_never_closes_a_regression(workspace):
    play(workspace, [300] * 3 + [400, dict(list(REFS.items())[:195])])
    assert [(each.kind, each.state) for each in workspace.incidents()] == [("regression", "open"), ("data", "open")]


def test_a_run_that_is_overdue(workspace):
    today = date.today()
    for n in range(5):
        drop(workspace, f"{today - timedelta(n)}.txt", REFS)
    assert workspace.run(today=today + timedelta(1)).changes == []
    workspace.run(today=today + timedelta(2))
    assert story(workspace) == [("data", "late", "open", today + timedelta(1), None)]
    workspace.ingest(REFS, testset="calls", system="asr", date=today + timedelta(2))
    assert workspace.incidents() == []


def test_the_order_of_arrival_makes_no_difference(workspace, tmp_path):
    errors = [300] * 4 + [340, 340, 300, 300, 250, 250, 250, 290]
    play(workspace, errors)
    shuffled = Workspace.create(tmp_path / "shuffled")
    shuffled.add_testset("calls", REFS, speaker_pattern=r"^s\d+")
    play(shuffled, [500], start=2)  # a mistake, corrected below
    for n in random.Random(3).sample(range(len(errors)), len(errors)):
        play(shuffled, [errors[n]], start=n)
    assert story(shuffled) == story(workspace)
    assert len(story(workspace)) == 2


@pytest.mark.parametrize(
    ("names", "incidents"),
    [
        (["attention_rescoring"] * 14 + ["ctc_greedy_search"], 1),
        (["attention_rescoring", "ctc_greedy_search"], 1),
        (["ctc_greedy_search"] * 14 + ["ctc_prefix_beam_search"], 0),
        (["ctc_greedy_search", "ctc_prefix_beam_search"], 0),
    ],
)
def test_real_mandarin_outputs(workspace, corpora, names, incidents):
    workspace.add_testset("aishell", corpora / "aishell1/ref.txt")
    play(workspace, [(corpora / f"aishell1/{name}.txt").read_text("utf-8") for name in names], testset="aishell")
    assert len(workspace.incidents(all=True)) == incidents
