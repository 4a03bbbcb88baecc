"""Reading a time that a user has given."""

from datetime import datetime

from minutebook.events.errors import MinutebookError


def optional_time(time: datetime | str | None) -> datetime | None:
    """Return a time with its zone. One that has none is local."""
    try:
        moment = datetime.fromisoformat(time.strip()) if isinstance(time, str) else time
        return moment and moment.astimezone()
    except (ValueError, OverflowError, OSError):
        raise MinutebookError(f"{time!r} is not a time. Write 2026-03-01T09:30:00Z.") from None
