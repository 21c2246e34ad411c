"""Task metrics: what a business cares about, measured for each utterance as a count of faults over a size."""

from collections.abc import Callable

from werwatch.pipeline.tasks import commands, custom, punctuation, slots, standard, terms
from werwatch.pipeline.tasks.task import Context, Measured

# Each gives nothing where the references, the outputs or the settings give it nothing to measure.
TASKS: tuple[Callable[[Context], list[Measured]], ...] = (
    terms.measure,
    commands.measure,
    slots.measure,
    punctuation.measure,
    standard.measure,
    custom.measure,
)


def measure(context: Context) -> list[Measured]:
    return [measured for task in TASKS for measured in task(context)]
