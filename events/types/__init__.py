"""Every type of event. Names and fields are stored format: see `base` before changing one."""

from minutebook.events.types import (
    acting,
    control,
    handling,
    housekeeping,
    learning,
    meetings,
    schemas,
    skills,
    tools,
)
from minutebook.events.types.base import TYPES, Event, from_fields

__all__ = [
    "TYPES",
    "Event",
    "acting",
    "control",
    "from_fields",
    "handling",
    "housekeeping",
    "learning",
    "meetings",
    "schemas",
    "skills",
    "tools",
]
