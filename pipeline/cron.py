"""Schedules that mean what they mean in a crontab.

APScheduler's own reading counts weekdays from Monday, needs both the day and the weekday to match, and fires twice when
clocks go back. cronsim follows Debian's cron in all three.
"""

from datetime import datetime

from cronsim import CronSim, CronSimError

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


def checked(expression: str) -> str:
    """The expression as five fields, or a ValueError."""
    fields = _NICKNAMES.get(expression.strip().lower(), expression)
    try:
        if len(fields.split()) != 5:
            raise CronSimError("it needs five fields")
        next(CronSim(fields, datetime.now()))
    except (CronSimError, StopIteration) as error:
        raise ValueError(
            f'"{expression}" is not a cron schedule such as "30 2 * * 1-5" ({str(error) or "it never comes"})'
        ) from None
    return fields


def following(expression: str, moment: datetime) -> datetime:
    """The first time after a moment, in that moment's time zone."""
    # Within the repeated hour, a fixed time would come round again although it has already been.
    return next(time for time in CronSim(expression, moment) if time.timestamp() > moment.timestamp())
