"""Commands that need no workspace."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from werwatch.cli import options
from werwatch.cli.context import session
from werwatch.pipeline.wording import percent, plural

if TYPE_CHECKING:
    from werwatch.pipeline import Counts

app = typer.Typer()


def score_lines(counts: "Counts", metric: str, signature: str, notes: Sequence[str]) -> list[str]:
    edits = f"S {counts.substitutions:,}, D {counts.deletions:,}, I {counts.insertions:,}"
    return [
        f"{metric} {percent(counts.error_rate)}  {plural(counts.errors, 'error')} in {plural(counts.ref_tokens, 'token')} ({edits})",
        f"SER {percent(counts.sentence_error_rate)}  {counts.sentence_errors:,} of {counts.utterances:,} utterances",
        f"Coverage {percent(counts.coverage)}",
        f"Signature {signature}",
        *(f"Note: {note}" for note in notes),
    ]


@app.command()
def score(
    context: typer.Context,
    ref: Annotated[Path, typer.Argument(help="References: a file or a folder.")],
    hyp: Annotated[Path | None, typer.Argument(help="Outputs. Leave out if REF holds both.")] = None,
    profile: options.Profile = None,
    unit: options.Unit = None,
    rules: options.RulesFile = None,
    formats: options.Format = None,
    encoding: options.Encoding = None,
    columns: options.Columns = None,
) -> None:
    """Score outputs against references.

    Example: werwatch score ref.txt hyp.txt --profile verbatim
    """
    from werwatch.pipeline import score_files

    result = score_files(
        ref,
        hyp,
        profile=profile or "default",
        unit=unit or "word",
        rules=options.rules(rules),
        ref_options=options.reading("ref", formats, encoding, columns),
        hyp_options=options.reading("hyp", formats, encoding, columns),
    )
    session(context).show(result.as_dict(), *score_lines(result, result.metric, result.signature, result.remarks))


@app.command(context_settings={"ignore_unknown_options": True})
def normalize(
    context: typer.Context,
    text: str,
    profile: options.Profile = None,
    unit: options.Unit = None,
    rules: options.RulesFile = None,
    testset: Annotated[str | None, typer.Option(help="Start from this test set's profile, unit and rules.")] = None,
) -> None:
    """Show the tokens that a text is scored as.

    Example: werwatch normalize "Mr. Smith paid $5.50"
    """
    from werwatch.pipeline import normalize
    from werwatch.pipeline.text.normalisation import Normalisation

    base = Normalisation()
    if testset:
        workspace = session(context).workspace()
        stored = workspace.testset(testset)
        base = workspace.settings.testset(stored.name).normalisation(stored.given_profile, stored.given_unit)
    own_rules = options.rules(rules) if rules else base.rules
    tokens = normalize(text, profile=profile or base.profile, unit=unit or base.unit, rules=own_rules)
    session(context).show({"text": " ".join(tokens), "tokens": tokens}, " ".join(tokens))
