"""Tests some general items against all of an agent's subjects, before they are copied.

An item quotes a subject if erasing that subject would take it. One pass over the records finds the
few subjects that it could quote, and each of those gets the search that an erasure makes.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from minutebook.events import erasure, subjects
from minutebook.events.agents import END
from minutebook.events.log import Log
from minutebook.memory.items import Revision
from minutebook.projections.erasure import identifiers, mentions, quotation
from minutebook.projections.erasure.identifiers import Identifier


def quotations(log: Log, revisions: Sequence[Revision], *, written_here: bool) -> dict[int, str]:
    """Describe the subject that each revision quotes, if any, by the revision's position.

    Unless `written_here`, the revisions are from another agent's log.
    """
    names = subjects.names(log.connection, log.agent.family) if revisions else {}
    texts = {
        r.position: identifiers.text_of([r.item.name, r.item.text, r.item.data]) for r in revisions
    }
    # Another log's revisions are searched as if they came after all of this one's.
    shift = 0 if written_here else END // 2
    drafts = {} if written_here else {position + shift: text for position, text in texts.items()}
    found = {}
    for name in sorted(_suspects(log, names, "\n".join(texts.values())), key=subjects.describe):
        own = erasure.positions_about(log, [token for token in names if names[token] == name])
        learned = quotation.influenced_by(log, own, set(), 1) if written_here else set()
        for position in mentions.MentionSearch(name, drafts).find(log, own, learned):
            if position - shift in texts:
                found[position - shift] = f"{subjects.describe(name)} of agent {log.agent.name!r}"
    return found


def _suspects(log: Log, names: Mapping[bytes, str], text: str) -> set[str]:
    """Return the subjects that a text may name, or who alone have one of its identifiers."""
    if not names:
        return set()
    words = identifiers.words(text)
    named = {one for one in names.values() if identifiers.words(identifiers.text_of(one)) <= words}
    sought: defaultdict[str, list[Identifier]] = defaultdict(list)
    for identifier in identifiers.found_in(text):
        sought[max(identifiers.words(identifier.text), key=len)].append(identifier)
    owners: dict[Identifier, set[str]] = {}
    for tokens, record in mentions.subjects_records(log) if sought else ():
        whose = {names[token] for token in tokens if token in names}
        for word in identifiers.words(record) & sought.keys():
            for identifier in sought[word]:
                if owners.get(identifier, True) and identifier.pattern().search(record):
                    owners[identifier] = owners.get(identifier, whose) & whose
    return named.union(*owners.values())
