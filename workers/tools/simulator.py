"""Answers questions about tool calls from the rulebook: for `d.predict`, and for reruns."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

from minutebook.events.agents import END
from minutebook.events.redaction import redact
from minutebook.events.types.handling import DecisionOpened
from minutebook.events.types.tools import ToolCallsRead, ToolChanged, ToolObserved
from minutebook.memory.decisions.predictions import Prediction, ToolQuery
from minutebook.memory.rulebook import observations
from minutebook.memory.rulebook.sandboxed.executable import UNKNOWN
from minutebook.memory.rulebook.tools import calls
from minutebook.memory.rulebook.tools.calls import ToolCall
from minutebook.memory.rulebook.tools.predicting import Predictor
from minutebook.memory.rulebook.tools.scoring import ToolScore
from minutebook.projections.memory import Memory
from minutebook.projections.rulebook import rulebooks, tools
from minutebook.projections.rulebook.evidence import epoch_start
from minutebook.workers.tools import observing

_MIN_HELD = 3
_MAX_UNREAD = 200


@dataclass
class Simulator:
    memory: Memory
    predictor: Predictor

    def predict(self, decision: int, query: ToolQuery, version: int | None) -> Prediction:
        """Predict a call that a decision might make next. By default, on its own version.

        The world does not depend on memory, so a simulation always uses the latest rulebook.
        """
        memory, log = self.memory, self.memory.log
        opened = log.get(decision, DecisionOpened)
        version = opened.event.version if version is None else version
        edition = rulebooks.at(memory, memory.version() if query.simulating else version)
        if edition.executable is None or not tools.is_world(memory):
            return Prediction()
        tool, adopted = (
            tools.key(query.name),
            memory.first_version(edition.executable.position) or 0,
        )
        score = self._scores(adopted, with_unread=query.simulating).get(tool, ToolScore())
        if query.simulating and (not _is_reliable(score) or tool in self._changed(adopted)):
            return Prediction()
        if tool in self._changed(adopted, decision):
            return Prediction(right=score.exact, wrong=score.wrong)
        own = (
            (call for _, call in tools.made_by(log, decision))
            if query.earlier is None
            else filter(None, map(calls.of_handler, query.earlier))
        )
        earlier = [*tools.before(log, opened), *own]
        call = ToolCall.of(query.name, redact(query.request))
        result, rules = self.predictor.predict(edition.executable.item.text, earlier, call)
        if result == UNKNOWN:
            return Prediction(right=score.exact, wrong=score.wrong)
        decisive = [rule.position for rule in edition.rules if rule.item.name in rules]
        return Prediction(
            known=UNKNOWN not in observations.compact(result),
            result=result,
            fails=calls.would_fail(result),
            rules=rules,
            right=score.exact,
            wrong=score.wrong,
            used=[*decisive, edition.executable.position],
            as_text=query.simulating and isinstance(result, dict | list) and self._gives_text(tool),
        )

    def trusted(self) -> frozenset[str]:
        """Return the keys of the tools that can be simulated now."""
        memory = self.memory
        executable = memory.revision(memory.version(), rulebooks.EXECUTABLE_KEY)
        if executable is None or not tools.is_world(memory):
            return frozenset()
        adopted = memory.first_version(executable.position) or 0
        scores = self._scores(adopted, with_unread=True)
        return frozenset(key for key in scores if _is_reliable(scores[key])) - self._changed(
            adopted
        )

    def _scores(self, adopted: int, *, with_unread: bool) -> dict[str, ToolScore]:
        """Count each tool's predictions since an adoption, in this epoch. Partial ones count."""
        unread = self._unread if with_unread else ()
        counts = Counter((e.tool, e.match == "wrong") for e in unread if e.adopted == adopted)
        memory, log = self.memory, self.memory.log
        if (epoch := epoch_start(log, log.size())) > memory.version_event(adopted).position:
            for read in log.scan(ToolCallsRead, first=epoch, facts_only=True):
                for version, tool, missed, count in read.event.tallies:
                    counts[tool, missed] += count if version == adopted else 0
        else:
            for tool, score in memory.scores(adopted).items():
                counts[tool, False] += score.tried - score.missed
                counts[tool, True] += score.missed
        return {t: ToolScore(exact=counts[t, False], wrong=counts[t, True]) for t, _ in counts}

    def _changed(self, adopted: int, last: int = END) -> set[str]:
        """Return the tools that were found to have changed, from an adoption to a position."""
        first = self.memory.version_event(adopted).position
        alerts = self.memory.log.scan(ToolChanged, first=first, last=last, facts_only=True)
        return {alert.event.tool for alert in alerts}

    def _gives_text(self, tool: str) -> bool:
        return any(event.as_text for event in islice(self._latest(tool), 20))

    def _latest(self, tool: str) -> Iterator[ToolObserved]:
        recorded = self.memory.log.scan(ToolObserved, backwards=True, facts_only=True)
        events = chain(self._unread, (record.event for record in islice(recorded, tools.MAX_CALLS)))
        return (event for event in events if event.tool == tool)

    @cached_property
    def _unread(self) -> list[ToolObserved]:
        """The latest calls, which the workers have yet to read."""
        return [
            event
            for _, event in observing.unread(self.memory, self.predictor, _MAX_UNREAD).observed
        ]


def _is_reliable(score: ToolScore) -> bool:
    return score.exact >= _MIN_HELD and score.holds
