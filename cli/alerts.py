"""`werwatch alerts`."""

from typing import Annotated

import typer

from werwatch.cli import output
from werwatch.cli.context import session

app = typer.Typer()


@app.callback(invoke_without_command=True)
def alerts(
    context: typer.Context, everything: Annotated[bool, typer.Option("--all", help="Ended ones too.")] = False
) -> None:
    """List the open incidents.

    Example: werwatch alerts --all
    """
    if context.invoked_subcommand:
        return
    incidents = session(context).workspace().incidents(all=everything)
    header = ("id", "state", "kind", "severity", "test set", "system", "opened on", "summary")
    rows = [
        (
            each.incident_id,
            each.state,
            each.kind,
            each.severity,
            each.testset,
            each.system,
            each.opened_on,
            each.summary,
        )
        for each in incidents
    ]
    lines = output.table(header, rows) if rows else [f"There are no {'' if everything else 'open '}incidents."]
    session(context).show([incident.as_dict() for incident in incidents], *lines)
