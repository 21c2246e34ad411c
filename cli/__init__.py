"""The `werwatch` command. Commands import the library only when they run, so that `--help` is instant."""

import gc
import logging
import sys

import typer

from werwatch.cli import alerts, comparing, diagnosis, experiments, operations, runs, scoring, serving, testsets
from werwatch.cli.context import Group, start

app = typer.Typer(
    cls=Group, no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)
app.callback()(start)
for commands in (serving, scoring, runs, comparing, diagnosis, experiments, operations):
    app.add_typer(commands.app)
app.add_typer(testsets.app, name="testset")
app.add_typer(alerts.app, name="alerts")
app.add_typer(alerts.notes, name="note")
app.add_typer(operations.notify, name="notify")
app.add_typer(diagnosis.feedback, name="feedback")
app.command()(alerts.backtest)


class _WithoutPandas:
    """pyarrow and DuckDB import pandas if they can find it. That takes half a second, and no command uses it."""

    def find_spec(self, name: str, *context: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("the werwatch command runs without pandas", name=name)


def main() -> None:
    sys.meta_path.insert(0, _WithoutPandas())
    gc.set_threshold(100_000)  # scoring makes many small objects and few cycles
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S", level=logging.ERROR)
    logging.getLogger("werwatch").setLevel(logging.INFO)
    app(prog_name="werwatch")
