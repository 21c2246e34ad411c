"""werwatch's Python API. docs/api.md has examples.

Names load on first use, so that scoring never waits for DuckDB or SciPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from werwatch.pipeline.alerts.incident import Incident as Incident
    from werwatch.pipeline.errors import InputError as InputError
    from werwatch.pipeline.errors import WerwatchError as WerwatchError
    from werwatch.pipeline.formats.source import ReadOptions as ReadOptions
    from werwatch.pipeline.run import Run as Run
    from werwatch.pipeline.scores import Score as Score
    from werwatch.pipeline.scores import align as align
    from werwatch.pipeline.scores import normalize as normalize
    from werwatch.pipeline.scores import score as score
    from werwatch.pipeline.scores import score_files as score_files
    from werwatch.pipeline.scoring.counts import Counts as Counts
    from werwatch.pipeline.text.normalisation import Rules as Rules
    from werwatch.pipeline.workspace import Workspace as Workspace

_HOMES = {
    "Counts": "scoring.counts",
    "Incident": "alerts.incident",
    "InputError": "errors",
    "ReadOptions": "formats.source",
    "Rules": "text.normalisation",
    "Run": "run",
    "Score": "scores",
    "WerwatchError": "errors",
    "Workspace": "workspace",
    "align": "scores",
    "normalize": "scores",
    "score": "scores",
    "score_files": "scores",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
