"""Templates: texts and errors, with arguments and fields filled in."""

import re
from collections.abc import Iterable, Iterator, Sequence

from minutebook.events.encoding import Json
from minutebook.memory.rulebook.inducer.fields import terms
from minutebook.memory.rulebook.inducer.fields.features import Column, is_number
from minutebook.memory.rulebook.inducer.fields.slots import same
from minutebook.memory.rulebook.inducer.fields.terms import ARGS, NEW, Term, constant
from minutebook.memory.rulebook.inducer.tools.table import CallTable


def find_templates(table: CallTable, values: list[Json], rows: Iterable[int]) -> dict[Term, int]:
    """The templates that some rows suggest and a rule may hold, each with the rows that it fits."""
    plain = [c for c in table.cheapest() if c.term[0] == "at" and NEW not in terms.parts(c.term)]
    given = [column for column in plain if column.term[1] == ARGS]
    choices = [[], *([column] for column in given), given, plain, plain[len(given) :] + given]
    found = {}
    for term in dict.fromkeys(_filled(values[row], row, some) for row in rows for some in choices):
        fitting = table.where(map(same, table.values(term), values))
        if all(table.is_word(value, fitting) or is_number(value) for value in _constants(term)):
            found[term] = fitting
    return found


def _constants(term: Term) -> Iterator[Json]:
    if term[0] == "const":
        yield terms.literal(term)
    elif term[0] in ("record", "field", "listed", "template"):
        for part in term[2:] if term[0] == "field" and term[1][1].islower() else term[1:]:
            yield from _constants(part)


def _filled(value: Json, row: int, columns: Sequence[Column]) -> Term:
    """A term for a value, with a column wherever the row has that column's value."""
    if isinstance(value, dict):
        fields = (("field", constant(k), _filled(v, row, columns)) for k, v in value.items())
        return "record", *fields
    if isinstance(value, list):
        return "listed", *(_filled(item, row, columns) for item in value)
    holes: dict[str, Term] = {}
    for column in columns:
        held = column.values[row]
        if held != "" and (isinstance(held, str) or is_number(held)):
            if same(held, value):
                return column.term
            holes.setdefault(str(held), column.term)
            if is_number(held):
                holes.setdefault(f"{held:.2f}", ("decimals", column.term))
    if not isinstance(value, str) or not (texts := [text for text in holes if text in value]):
        return constant(value)
    either = "|".join(map(re.escape, sorted(texts, key=len, reverse=True)))
    pieces = re.split(rf"(?<![\w.])({either})(?!\w|\.\d)", value)
    parts = [holes[piece] if n % 2 else constant(piece) for n, piece in enumerate(pieces) if piece]
    return ("template", *parts) if pieces[1:] else constant(value)
