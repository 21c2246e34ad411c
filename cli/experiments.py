"""Commands for A/B splits."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from werwatch.cli import options
from werwatch.cli.context import session
from werwatch.pipeline.errors import InputError

app = typer.Typer()

Split = Annotated[str | None, typer.Option(help="The arms and their intended weights, such as old=90,new=10.")]


def _weights(split: str) -> dict[str, float]:
    try:
        pairs = [part.split("=") for part in split.split(",")]
        weights = {arm.strip(): float(weight.strip().removesuffix("%")) for arm, weight in pairs}
        if len(weights) < len(pairs):
            raise ValueError
        return weights
    except ValueError:
        raise InputError(
            f'--split takes each arm once, with its weight, such as old=90,new=10, not "{split}"'
        ) from None


@app.command()
def ab(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="A table with the columns id, arm, ref and hyp.")],
    unit: Annotated[str, typer.Option(help="The column by which traffic was assigned, such as user, or id.")],
    control: Annotated[str | None, typer.Option(help="Default: the first arm in --split, or else by name.")] = None,
    split: Split = None,
    margin: options.Margin = "3%",
    always_valid: Annotated[
        bool, typer.Option("--always-valid", help="For a file that grows and is read again.")
    ] = False,
    markdown: options.Markdown = False,
    profile: options.Profile = None,
    rules: options.RulesFile = None,
    encoding: options.Encoding = None,
    columns: options.Columns = None,
) -> None:
    """Analyse an A/B split in one file.

    Example: werwatch ab traffic.csv --unit user --split old=90,new=10 --control old
    """
    from werwatch.pipeline import ab_file
    from werwatch.pipeline.analysis import reports
    from werwatch.pipeline.analysis.gate import parse_share

    result = ab_file(
        file,
        unit,
        control=control,
        split=_weights(split) if split else None,
        margin=parse_share(margin),
        always_valid=always_valid,
        profile=profile or "default",
        rules=options.rules(rules),
        options=options.reading("ref", None, encoding, columns),
    )
    session(context).report(result.as_dict, lambda: reports.of_experiment(result), markdown)


@app.command()
def experiment(context: typer.Context, name: str, markdown: options.Markdown = False) -> None:
    """Show where an experiment in werwatch.toml stands.

    Example: werwatch experiment new-lm
    """
    from werwatch.pipeline.analysis import reports

    if (result := session(context).workspace().experiment(name)) is None:
        raise InputError(f"no traffic has been scored yet; save it as experiments/{name}/DATE.csv in the inbox")
    session(context).report(result.as_dict, lambda: reports.of_experiment(result), markdown)


@app.command()
def assign(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="The experiment. With --split it need not be declared.")],
    units: Annotated[list[str] | None, typer.Argument(help="Default: one a line from standard input.")] = None,
    split: Split = None,
) -> None:
    """Give each unit its arm, by a stable hash.

    Example: werwatch assign new-lm user-17 user-18
    """
    from werwatch.pipeline import Design

    if split:
        weights = _weights(split)
        design = Design(tuple(weights), "unit", split=tuple(weights.values()))
    else:
        design = session(context).workspace().settings.experiment(name).design
    given = units or [unit for line in sys.stdin if (unit := line.strip().removeprefix("\ufeff"))]
    if not all(map(str.isprintable, given)):
        raise InputError("the units must be UTF-8 text, one a line")
    rows = [{"unit": unit, "arm": design.assign(name, unit)} for unit in given]
    session(context).show(rows, *(f"{row['unit']} {row['arm']}" for row in rows))
