"""Data and shortcuts that several test files share."""

import json
import os
import shutil
import subprocess
import sys
import time
from datetime import date, timedelta
from pathlib import Path

import pytest
from typer.testing import CliRunner

from werwatch.cli import app

ROOT = Path(__file__).parent.parent
WERWATCH = str(Path(sys.executable).with_name("werwatch"))

REFS = {
    f"s{speaker}-{n:02}": "please turn on the lamp in the back hall now" for speaker in range(10) for n in range(20)
}
"""Ten speakers, 200 utterances and 2,000 words."""


def outputs(errors, only=None):
    """REFS with exactly this many substitutions, dealt in turn to all speakers or to the one named."""
    words = {key: text.split() for key, text in REFS.items()}
    keys = sorted((key for key in REFS if only in (None, key[:2])), key=lambda key: key[::-1])
    for n in range(errors):
        words[keys[n % len(keys)]][n // len(keys)] = "oops"
    return {key: " ".join(said) for key, said in words.items()}


def kaldi(texts):
    return "".join(f"{key} {text}\n" for key, text in texts.items())


def day(n):
    """The nth day of a history too old for anybody to be waiting on its next run."""
    return date(2025, 3, 1) + timedelta(days=n)


def drop(workspace, name, texts, system="asr", testset="calls"):
    path = workspace.path / "inbox" / testset / system / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(texts if isinstance(texts, str) else kaldi(texts), "utf-8")
    return path


def play(workspace, errors, start=0, **where):
    """Put a run a day in the inbox, each with the given count of errors or the given outputs, and run the pipeline."""
    for n, each in enumerate(errors, start):
        drop(workspace, f"{day(n)}.txt", outputs(each) if isinstance(each, int) else each, **where)
    return workspace.run()


def configure(workspace, toml):
    (workspace.path / "werwatch.toml").write_text(toml, "utf-8")


def cli(*arguments, code=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def cli_json(*arguments, code=0):
    return json.loads(cli(*arguments, "--json", code=code).stdout)


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def program(name):
    """A program that CI must have, and that a developer's machine may lack."""
    if path := shutil.which(name):
        return path
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


def stop(process):
    process.terminate()
    try:
        return process.wait(30)
    except subprocess.TimeoutExpired:
        process.kill()
        raise
