"""A/B splits, in one file and day by day."""

import hashlib
import json
import random
import re
from collections import Counter

import pytest

from support import cli, cli_json, configure, day, drop
from werwatch.pipeline import Design, InputError, ab_file

REF = "please turn on the lamp in the back hall now"
DECLARED = '[experiments.lm]\narms = ["a", "b"]\nunit = "user"\n'


def traffic(rates, users=100, seed=0, noise=lambda arm, draw: draw.choice(["car", "quiet"])):
    """Five utterances from each of this many users an arm."""
    draw, rows = random.Random(seed), ["id,arm,user,ref,hyp,noise"]
    for arm, rate in rates.items():
        for user in range(users[arm] if isinstance(users, dict) else users):
            for n in range(5):
                hyp = " ".join("oops" if draw.random() < rate else word for word in REF.split())
                rows.append(f"{seed}-{arm}{user}-{n},{arm},{arm}{user},{REF},{hyp},{noise(arm, draw)}")
    return "\n".join(rows) + "\n"


def test_one_file(write):
    path = write("t.csv", traffic({"b": 0.14, "a": 0.1}))
    result = cli_json("ab", path, "--unit", "user")
    assert (result["control"], result["verdict"], result["srm_p_value"], result["units"]) == ("a", "worse", 1, 200)
    assert result["ci_low"] < 0.04 < result["ci_high"]
    assert result["delta"] == pytest.approx(result["arms"][1]["error_rate"] - result["arms"][0]["error_rate"])
    assert cli_json("ab", path, "--unit", "User", "--control", "b")["verdict"] == "better"
    assert cli_json("ab", path, "--unit", "id")["units"] == 1000
    assert cli_json("ab", path, "--unit", "user", "--always-valid")["ci_low"] < result["ci_low"]
    assert "points worse than a" in cli("ab", path, "--unit", "user").stdout


def test_three_arms_are_corrected_for_their_number(write):
    result = ab_file(write("t.csv", traffic({"a": 0.1, "b": 0.1, "c": 0.06})), "user")
    assert (result.leading_arm, result.differences["c"].verdict, result.differences["b"].verdict) == (
        "c",
        "better",
        "inconclusive",
    )
    assert result.differences["c"].p_value == pytest.approx(2 * result.differences["c"].absolute.p_value)
    assert result.differences["b"].units_needed > 200


@pytest.mark.parametrize(
    ("content", "split", "reason"),
    [
        (traffic({"a": 0.1, "b": 0.2}, {"a": 130, "b": 70}), None, "a has 65% of the units in place of 50%"),
        (traffic({"a": 0.1, "b": 0.2}), {"a": 1, "b": 1, "c": 1}, "c has 0% of the units"),
        (traffic({"a": 0.1, "b": 0.2}).replace(",b,b1", ",b,a1"), None, "11 of 189 units were in more than one arm"),
        (traffic({"a": 0.1, "b": 0.2, "x": 0.1}), {"a": 1, "b": 1}, "arms that were not declared (x)"),
        (re.sub(r".*-[34],b,.*oops.*\n", "", traffic({"a": 0.1, "b": 0.1})), None, "utterances a unit and a has 5"),
        (re.sub(rf"(-4,a,\w+,){REF}", r"\1", traffic({"a": 0.1, "b": 0.1})), None, "blank references an utterance"),
    ],
    ids=range(6),
)
def test_a_broken_split_withholds_the_verdict(write, content, split, reason):
    result = ab_file(write("t.csv", content), "user", split=split).as_dict()
    assert (result["verdict"], reason in result["summary"], reason in result["withheld"]) == (
        "inconclusive",
        True,
        True,
    )


def test_an_uneven_split_is_sound_if_it_was_meant(write):
    path = write("t.csv", traffic({"a": 0.1, "b": 0.2}, {"a": 180, "b": 20}))
    assert cli_json("ab", path, "--unit", "user", "--split", "a=90,b=10")["verdict"] == "worse"


def test_arms_that_heard_different_audio_are_pointed_out(write):
    content = traffic(
        {"a": 0.1, "b": 0.1}, noise=lambda arm, draw: "car" if draw.random() < (0.7 if arm == "b" else 0.3) else "quiet"
    )
    assert "differ by more than chance in noise = " in ab_file(write("t.csv", content), "user").checks[-1]


def test_a_failed_request_is_a_missing_output_and_an_empty_arm_has_no_rate(write):
    rows = [{"id": f"u{n}", "arm": "a", "ref": "yes", "hyp": "yes" if n else None} for n in range(4)]
    result = ab_file(write("t.jsonl", "\n".join(map(json.dumps, rows))), "id", split={"a": 1, "b": 1}).as_dict()
    assert (result["arms"][0]["missing"], result["base_rate"], result["new_rate"], result["delta"]) == (
        1,
        0.25,
        None,
        None,
    )


def test_too_few_units_give_no_verdict(write):
    assert (
        ab_file(write("t.csv", traffic({"a": 0.0, "b": 0.9}, users=3)), "user").differences["b"].verdict
        == "inconclusive"
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,user,ref,hyp\nu1,p,a,a\n", 'no "arm" column'),
        ("id,arm,ref,hyp\nu1,a,a,a\n", 'no column "user"'),
        ("id,arm,user,ref,hyp\nu1,a,p,a,a\nu2,b,,a,a\n", 'utterance "u2" has no user'),
        ("id,arm,user,ref,hyp\nu1,a,p,a,a\n", "it has 1 arm"),
    ],
)
def test_what_is_refused(write, content, message):
    with pytest.raises(InputError, match=message):
        ab_file(write("t.csv", content), "user")


def deliver(workspace, name, content):
    drop(workspace, name, content, testset="experiments", system="lm")
    return workspace.run()


def test_traffic_accumulates_through_the_inbox(workspace, write):
    days = [traffic({"a": 0.1, "b": 0.08}, 60, seed) for seed in range(6)]
    assert "no [experiments.lm]" in deliver(workspace, f"{day(5)}.csv", days[5]).intake.rejected[0].cause
    configure(workspace, DECLARED)
    for n in range(5):
        deliver(workspace, f"{day(n)}.csv", days[n])
    result = workspace.experiment("lm")
    whole = write("all.csv", "".join(days))
    assert result.differences == ab_file(whole, "user", always_valid=True).differences
    timeline = [(when, each["b"].verdict) for when, each in result.timeline()]
    assert (timeline[0], timeline[-1]) == ((day(0), "inconclusive"), (day(5), "better"))
    assert cli_json("-w", workspace.path, "experiment", "lm")["verdict"] == "better"
    assert (workspace.runs(), workspace.incidents(all=True)) == ([], [])


def test_corrections_parts_and_repeats_never_count_twice(workspace):
    configure(workspace, DECLARED)
    first, second = (traffic({"a": 0.1, "b": 0.1}, 10, seed) for seed in (1, 2))
    for name, content, utterances in [
        (f"{day(0)}.csv", second, 100),
        (f"{day(0)}.csv", first, 100),
        (f"{day(0)}_eu.csv", second, 200),
        (f"{day(1)}.csv", first + second, 200),
        (f"{day(2)}.csv", first.replace(f",{REF},please", f",{REF}!,please"), 200),
    ]:
        deliver(workspace, name, content)
        assert len(workspace.experiment("lm").rows) == utterances


def test_a_changed_rule_rescores_the_traffic(workspace):
    configure(workspace, DECLARED)
    deliver(workspace, f"{day(0)}.csv", traffic({"a": 0.1, "b": 0.1}, 10))
    configure(workspace, DECLARED + 'ignore = ["the"]')
    workspace.run()
    assert workspace.experiment("lm").arms[0].counts.ref_tokens == 400


def test_assignment_follows_the_documented_hash_and_the_split():
    units = [f"user-{n}" for n in range(5000)]
    arms = [row["arm"] for row in cli_json("assign", "lm", *units, "--split", "old=90,new=10")]
    assert arms == [
        "old" if int(hashlib.sha256(f"lm:{unit}".encode()).hexdigest()[:16], 16) < 0.9 * 2**64 else "new"
        for unit in units
    ]
    elsewhere = Counter(
        Design(("x", "y"), "user").assign("other", unit) for unit, arm in zip(units, arms, strict=True) if arm == "new"
    )
    assert elsewhere["x"] == pytest.approx(250, abs=45) == elsewhere["y"]
