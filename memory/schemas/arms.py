"""The arms of ISM's comparison: what each puts in the solver's prompt besides the problem."""

from minutebook.events.types.schemas import Arm
from minutebook.memory.schemas.bank.content import Content
from minutebook.memory.schemas.bank.schema import SCHEMA

EXAMPLE, REFLECTION = "example", "reflection"

KINDS: dict[Arm, str] = {"rag": EXAMPLE, "reflexion": REFLECTION, "passive": SCHEMA, "ism": SCHEMA}
"""The kind of item that each learning arm keeps."""

RECALLED = 3
"""How many examples or reflections a problem is given."""

STATIC = Content(
    "A general method for any problem.",
    template=(
        "Say what is given, what is asked, and in what form the answer is wanted.",
        "Choose a method, and carry it out in steps small enough to check.",
        "Check the result against every condition of the problem.",
    ),
    heuristics=("Try a small or extreme case first.", "Work backwards from what is asked."),
)
