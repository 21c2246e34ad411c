"""Test sets are frozen by content, and a revision never shows as a step in the trend."""

import shutil
from datetime import date

import pytest

from support import REFS, configure, day, kaldi, outputs, play
from werwatch.pipeline import InputError

ADDED = {f"s10-{n}": "a new sentence" for n in range(30)}


def test_the_same_content_is_the_same_revision(workspace, write):
    reordered = write("ref.csv", "Text,ID\n" + "".join(f"{text},{key}\n" for key, text in reversed(REFS.items())))
    assert not workspace.add_testset("calls", reordered).changed
    assert workspace.add_testset("calls", REFS | {"s0-00": "changed"}).changed


def test_metadata_is_joined_by_id_and_outlasts_a_revision(workspace, write):
    metadata = write("meta.csv", "ID;Noise Type;spk\nu2;car;b\nu1;quiet;a\nu3;car;b\n")
    workspace.add_testset("small", {"u1": "a", "u2": "b", "u3": "c"}, metadata=metadata, profile="verbatim")
    revised = workspace.add_testset("small", {"u1": "a", "u2": "b", "u3": "d"})
    rows = workspace.sql("SELECT noise_type, speaker FROM refs WHERE testset = 'small' ORDER BY id").to_pydict()
    assert rows == {"noise_type": ["quiet", "car", "car"], "speaker": ["a", "b", "b"]}
    assert revised.testset.profile == "verbatim"


def test_the_interval_is_clustered_by_speaker(workspace):
    spread, focused = play(workspace, [20, outputs(20, only="s3")]).intake.scored
    assert (spread.clusters, spread.cluster_unit, spread.standard_error) == (10, "speaker", 0)
    assert focused.standard_error == pytest.approx(0.01)


def test_a_mended_reference_rescores_history_from_the_store(workspace):
    play(workspace, [100] * 3)
    shutil.rmtree(workspace.path / "inbox" / "calls")
    assert workspace.add_testset("calls", outputs(40)).rescored == 3
    play(workspace, [100], start=3)
    assert {(run.errors, run.basis) for run in workspace.runs()} == {(60, (workspace.testset("calls").signature, ""))}
    assert workspace.incidents(all=True) == []


def test_a_changed_rule_or_profile_rescores_history(workspace):
    play(workspace, [{key: text.replace("lamp", "Light") for key, text in REFS.items()}] * 2)
    for toml, errors in [
        ('equivalent = [["lamp", "light"]]', 0),
        ('profile = "verbatim"\nequivalent = [["lamp", "light"]]', 200),
        ("", 200),
    ]:
        configure(workspace, f"[testsets.calls]\n{toml}")
        assert workspace.run().revisions[0].rescored == 2
        assert [run.errors for run in workspace.runs()] == [errors, errors]
    assert workspace.testset("calls").profile == "default"


def test_new_utterances_make_a_break_that_nothing_compares_across(workspace):
    play(workspace, [100] * 3)
    assert workspace.add_testset("calls", REFS | ADDED).behind_break == 3
    play(workspace, [100], start=3)  # a late file from before the change
    workspace.ingest(
        outputs(100) | dict.fromkeys(ADDED, "all wrong here"), testset="calls", system="asr", date=date.today()
    )
    (trend,) = workspace.trends()
    assert [(run.errors, run.missing, run.utterances) for run in trend.runs] == [(100, 0, 200)] * 4 + [(190, 0, 230)]
    assert (len(trend.comparable_runs), trend.baseline, workspace.incidents(all=True)) == (1, None, [])


def test_outputs_that_were_unknown_are_used_when_their_references_arrive(workspace):
    play(workspace, [outputs(10) | ADDED])
    assert workspace.add_testset("calls", REFS | ADDED).behind_break == 0
    assert [(run.utterances, run.errors, run.unknown) for run in workspace.runs()] == [(230, 10, 0)]


def test_removing_utterances_and_restoring_them_loses_nothing(workspace):
    play(workspace, [dict(list(outputs(50).items())[:-1])])
    before = workspace.runs()
    workspace.add_testset("calls", dict(list(REFS.items())[:40]))
    assert workspace.runs()[0].utterances == 40
    workspace.add_testset("calls", REFS)
    assert [(run.errors, run.missing, run.basis) for run in workspace.runs()] == [
        (run.errors, 1, run.basis) for run in before
    ]


def test_wholly_new_references_leave_old_runs_as_they_were(workspace):
    play(workspace, [10])
    assert workspace.add_testset("calls", ADDED).behind_break == 1
    assert workspace.utterances(1).table["errors"].to_numpy().sum() == workspace.runs()[0].errors == 10


def test_plain_lines_are_rescored_only_while_no_line_has_moved(workspace):
    workspace.add_testset("plain", ["turn on", "turn of", "stop"])
    workspace.ingest(["turn on", "turn off", "stop"], testset="plain", system="asr", date=day(0))
    assert workspace.add_testset("plain", ["turn on", "turn off", "stop"]).rescored == 1
    assert workspace.add_testset("plain", ["stop", "turn on", "turn off"]).rescored == 0
    assert workspace.add_testset("plain", ["yes", "maybe", "never"]).rescored == 0
    assert workspace.runs("plain")[0].errors == 0


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("../up", {}, "cannot name a test set"),
        ("b", {"speaker_pattern": "^x"}, "does not match the id"),
        ("b", {"profile": "x"}, "no profile"),
    ],
)
def test_what_cannot_be_a_test_set(workspace, write, name, options, message):
    with pytest.raises(InputError, match=message):
        workspace.add_testset(name, write("ref.txt", kaldi(REFS)), **options)
    assert len(workspace.testsets()) == 1


def test_words_in_an_unscored_stretch_are_kept_for_a_later_revision(workspace, write):
    stm = "r 1 al 0 1 yes\nr 1 al 1 5 {}\n"
    workspace.add_testset("timed", write("a.stm", stm.format("IGNORE_TIME_SEGMENT_IN_SCORING")))
    assert (
        workspace.ingest(write("a.ctm", "r 1 0.1 0.2 yes\nr 1 2.0 0.2 no\n"), testset="timed", system="asr").errors == 0
    )
    workspace.add_testset("timed", write("a.stm", stm.format("no")))
    assert [(run.errors, run.ref_tokens) for run in workspace.runs()] == [(0, 2)]


def test_corrections_in_a_metadata_file_outlast_a_revision(workspace, write):
    ref = write("ref.csv", "id,text,noise\nu1,a,car\nu2,b,car\n")
    workspace.add_testset("small", ref, metadata=write("meta.csv", "id,noise\nu1,quiet\n"))
    assert not workspace.add_testset("small", ref).changed
    assert workspace.sql("SELECT noise FROM refs WHERE testset = 'small' ORDER BY id")["noise"].to_pylist() == [
        "quiet",
        "car",
    ]
