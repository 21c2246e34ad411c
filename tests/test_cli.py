import json
import subprocess
import sys

import pytest

from support import REFS, WERWATCH, cli, cli_json, day, drop, kaldi, outputs

SCORE_KEYS = {
    "error_rate",
    "errors",
    "ref_tokens",
    "substitutions",
    "deletions",
    "insertions",
    "sentence_error_rate",
    "utterances",
    "missing",
    "signature",
}


def test_from_two_files_to_an_incident(tmp_path, write, monkeypatch):
    ref, hyp = write("ref.txt", kaldi(REFS)), write("hyp.txt", kaldi(outputs(100)))
    cli("init", tmp_path / "w")
    monkeypatch.setenv("WERWATCH_HOME", str(tmp_path / "w"))
    cli("testset", "add", "calls", ref)
    stored, loose = (
        cli_json("ingest", hyp, "--testset", "calls", "--system", "asr", "--date", "1 March 2025"),
        cli_json("score", ref, hyp),
    )
    assert {key: stored[key] for key in SCORE_KEYS} == {key: loose[key] for key in SCORE_KEYS}
    assert loose["error_rate"] == 0.05

    write("w/inbox/calls/asr/2025-03-02_v2.txt", kaldi(outputs(200)))
    assert "Incident 1 opened" in cli("run").stdout
    assert [(run["date"], run["version"], run["errors"]) for run in cli_json("runs")] == [
        ("2025-03-01", None, 100),
        ("2025-03-02", "v2", 200),
    ]
    expected = {"kind": "regression", "state": "open", "testset": "calls", "system": "asr", "opened_on": "2025-03-02"}
    assert [{key: incident[key] for key in expected} for incident in cli_json("alerts")] == [expected]
    assert cli_json("sql", "SELECT sum(errors) AS n, 1 / 0 AS nothing FROM runs") == [{"n": 300, "nothing": None}]
    assert len(cli_json("sql", "SELECT a.date, b.date FROM runs a, runs b")[0]) == 2
    assert "10.00%" in cli("runs").stdout
    assert "calls" in cli("testset", "list").stdout


def test_shared_options_stand_before_or_after_the_command(workspace):
    assert (
        cli("-w", workspace.path, "--json", "runs").stdout
        == cli("runs", "--json", "-w", workspace.path).stdout
        == "[]\n"
    )


def test_each_side_can_be_read_its_own_way(write):
    ref, hyp = write("ref.csv", "take,said\nu1,你好\n", "gb18030"), write("hyp.txt", "u1 您好\n")
    options = ["--encoding", "ref:gb18030", "--column", "ref:id=take", "--column", "ref:text=said"]
    assert cli_json("score", ref, hyp, *options)["errors"] == 1
    rules = write("rules.toml", 'equivalent = [["你", "您"]]')
    assert cli_json("score", ref, hyp, *options, "--rules", rules)["errors"] == 0


def test_normalize():
    assert cli("normalize", "Mr. Smith paid $5, um, 兩次").stdout == "mister smith paid 五 美 元 两 次\n"
    assert cli("normalize", "-5 Cats", "--profile", "verbatim", "--unit", "char").stdout == "- 5 C a t s\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["score", "absent.txt", "absent.txt"], "absent.txt: cannot be read"),
        (["normalize", "a", "--profile", "fancy"], 'no profile "fancy"'),
        (["ingest", "x", "--testset", "other", "--system", "asr"], 'no test set "other"'),
        (["ingest", "x", "--testset", "calls", "--system", "asr", "--date", "soon"], "not a date"),
        (["sql", "FROM nothing"], "the query failed"),
        (["runs", "-w", "/nowhere"], "is not a workspace"),
    ],
)
def test_bad_input_is_exit_code_2_and_nothing_on_standard_output(workspace, arguments, message):
    result = cli("-w", workspace.path, *arguments, "--json", code=2)
    assert (result.stdout, message in result.stderr) == ("", True)


def test_users_text_cannot_drive_the_terminal(workspace):
    drop(workspace, f"{day(0)}.txt", REFS | {"x\x1b[2J": "a"})
    printed = cli("-w", workspace.path, "run").stdout
    assert "[2J" in printed
    assert "\x1b" not in printed


def test_the_installed_command_in_an_ascii_locale(workspace):
    drop(workspace, f"{day(0)}.txt", REFS | {"多余": "a"})
    printed = subprocess.check_output(
        [WERWATCH, "-w", workspace.path, "run", "--json"], env={"PYTHONIOENCODING": "ascii"}
    )
    assert json.loads(printed)["scored"][0]["notes"][0].endswith("多余")


def test_scoring_loads_no_slow_library(write):
    files = [
        write("a.txt", "u1 $5 你好"),
        write("b.csv", 'id,text\nu1,"a, b"\nu2,c'),
        write("c.jsonl", '{"id":"u1","text":"a"}\n'),
    ]
    script = (
        "import sys; from werwatch.pipeline import score_files\n"
        "for hyp in sys.argv[1:]: score_files(sys.argv[2], hyp).as_dict()\n"
        "print({'pandas', 'scipy', 'duckdb', 'streamlit'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, *files], text=True) == "set()\n"
