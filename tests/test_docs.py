"""The manual's examples run, and it leaves out no command, setting or view."""

import os
import re
import subprocess
import tomllib
from pathlib import Path

import pytest
import typer
from pydantic import TypeAdapter

from support import ROOT, WERWATCH, cli
from werwatch.cli import app
from werwatch.pipeline import formats, settings

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def blocks(path, language):
    return re.findall(rf"```{language}\n(.*?)```", path.read_text("utf-8"), re.DOTALL)


@pytest.fixture
def folder(tmp_path, write, monkeypatch):
    """The files that the examples speak of, and the workspace that the README makes of them."""
    said = {f"u{n}": "please turn on the lamp" for n in range(40)}
    write("ref.txt", "".join(f"{key} {text}\n" for key, text in said.items()))
    write("hyp.txt", "".join(f"{key} {text if key >= 'u3' else 'turn on a lamp'}\n" for key, text in said.items()))
    write("conditions.csv", "id,speaker\n" + "".join(f"{key},s{key[-1]}\n" for key in said))
    write(
        "traffic.csv",
        "id,arm,user,ref,hyp\n"
        + "".join(f"u{n},{'ab'[n % 2]},p{n},turn on,{'turn' if n % 3 else 'burn'} on\n" for n in range(40)),
    )
    write("corrections.csv", "recognised,meant\ngo to leads,go to Leeds\n")
    write("terms.txt", "lamp\n")
    monkeypatch.chdir(tmp_path)
    cli("testset", "add", "calls", "ref.txt", "--metadata", "conditions.csv")
    return tmp_path


@pytest.mark.parametrize("path", [path for path in PAGES if blocks(path, "sh")], ids=lambda path: path.name)
def test_shell_examples(folder, path):
    script = re.sub(r"(?m)^werwatch serve\b.*", "", "".join(blocks(path, "sh")))
    environment = os.environ | {"PATH": f"{Path(WERWATCH).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-ec", script], env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("path", [path for path in PAGES if blocks(path, "python")], ids=lambda path: path.name)
def test_python_examples(folder, path):
    exec("".join(blocks(path, "python")), {})


def test_settings_examples():
    uncommented = re.sub(r"(?m)^# (?=\[[\w.\[-]+\]+$|\w+ = )", "", settings.template())
    for example in [uncommented, *(block for path in PAGES for block in blocks(path, "toml"))]:
        assert settings.parse(tomllib.loads(example)) != settings.Settings()


def test_every_command_is_documented():
    def names(command, prefix):
        children = getattr(command, "commands", {})
        return [name for key, child in children.items() for name in names(child, f"{prefix} {key}")] or [prefix]

    assert [name for name in names(typer.main.get_command(app), "werwatch") if f"`{name}" not in page("cli.md")] == []


def test_every_setting_is_documented():
    tables = TypeAdapter(settings.Settings).json_schema()["$defs"].values()
    keys = {key for table in tables for key in table["properties"]}
    assert [key for key in keys if not re.search(rf"[`.\[]{key}[`.\]]", page("settings.md"))] == []


def test_every_format_and_view_is_documented(workspace):
    assert [
        name for name in formats.FILE_FORMATS | formats.FOLDER_FORMATS if f"`{name}`" not in page("formats.md")
    ] == []
    views = workspace.sql("SELECT view_name FROM duckdb_views() WHERE NOT internal")["view_name"].to_pylist()
    assert [name for name in views if f"| `{name}` |" not in page("api.md")] == []


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links(path):
    for target, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\((?!http)(.*?)\)", path.read_text("utf-8"))
    ):
        linked = path.parent / target if target else path
        assert linked.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
