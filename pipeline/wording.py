"""Numbers in words, so that the CLI, the dashboard and a notification put them the same way."""


def percent(rate: float | None) -> str:
    return "n/a" if rate is None else f"{rate:.2%}"


def points(change: float) -> str:
    """A difference of two rates, in percentage points."""
    return f"{change * 100:+.2f}" if abs(change) >= 0.001 or not change else f"{change * 100:+.3f}"


def relative(value: float, base: float) -> str:
    if not base:
        return "up" if value else "unchanged"
    return f"{'up' if value >= base else 'down'} {abs(value / base - 1):.1%}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
