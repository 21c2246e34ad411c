"""Commands for running werwatch unattended."""

import signal
from dataclasses import asdict
from typing import Annotated

import typer

from werwatch.cli import output
from werwatch.cli.context import BAD_INPUT, session

app = typer.Typer()
notify = typer.Typer(help="Try the channels, or send the digest.", no_args_is_help=True)


@notify.command()
def test(context: typer.Context, channel: Annotated[str | None, typer.Argument(help="Default: all.")] = None) -> None:
    """Send a test message. The exit code is 2 if any channel fails.

    Example: werwatch notify test team
    """
    from werwatch.scheduler.delivery import try_channels

    outcomes = try_channels(session(context).workspace(), channel)
    rows = [{"channel": name, "sent": error is None, "error": error} for name, error in outcomes.items()]
    session(context).show(rows, *(f"{name}: {error or 'sent'}" for name, error in outcomes.items()))
    raise typer.Exit(BAD_INPUT if any(outcomes.values()) else 0)


@notify.command()
def digest(context: typer.Context) -> None:
    """Send the digest now, to each channel that takes it.

    Example: werwatch notify digest
    """
    from werwatch.pipeline.alerts.outbox import add_digests
    from werwatch.scheduler.delivery import deliver

    workspace = session(context).workspace()
    names = [notice.channel for notice in add_digests(workspace.store, workspace.settings)]
    failures = deliver(workspace)
    done = f"The digest is for: {', '.join(names)}." if names else "No channel has digest = true."
    session(context).show({"channels": names, "warnings": failures}, done, *(f"Warning: {each}" for each in failures))


@app.command()
def job(context: typer.Context, name: str) -> None:
    """Run a decode job now, and score what it makes. The exit code is 2 if it fails.

    Example: werwatch job nightly
    """
    from werwatch.scheduler.decoding import run_job
    from werwatch.scheduler.delivery import deliver

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    workspace = session(context).workspace()
    record = run_job(workspace, name)
    output.print_lines(*deliver(workspace), to_stderr=True)
    session(context).show(
        asdict(record), f'The job "{name}" {record.failure or "has finished"}; its log is {record.log}.'
    )
    raise typer.Exit(BAD_INPUT if record.failure else 0)


@app.command()
def status(context: typer.Context) -> None:
    """Show the scheduler, the jobs, rejected files and the outbox.

    Example: werwatch status
    """
    from werwatch.pipeline.analysis.operations import Operations

    operations = Operations.of(session(context).workspace())
    session(context).report(operations.as_dict, lambda: [operations.summary, *operations.tables().values()])
