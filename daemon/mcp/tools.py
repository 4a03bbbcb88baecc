"""The tools. A docstring here is what the model reads."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from pydantic import AwareDatetime, Field

from minutebook.daemon.service.control import items
from minutebook.daemon.service.decisions import after_the_fact, listing
from minutebook.daemon.service.learning import counterexamples, feedback, proposing
from minutebook.daemon.service.rulebooks import editing
from minutebook.daemon.service.search import recall
from minutebook.daemon.service.skills import improving, library, outcomes, routing
from minutebook.daemon.session import Session
from minutebook.events.errors import MinutebookError, NotFoundError
from minutebook.events.names import JsonSubject
from minutebook.projections.filtering import DecisionFilter

Value = str | bool | int | float | dict[str, Any] | list[Any] | None
Count = Annotated[int, Field(ge=1, le=1000)]
DecisionId = Annotated[str, Field(description="A decision's id, such as d12.")]
Subject = Annotated[
    JsonSubject | None,
    Field(description="The person or account that this is about, if there is one."),
]


@dataclass(frozen=True)
class Tools:
    session: Session
    agent: str

    def recall(self, query: str, k: Count = 5, subject: Subject = None) -> object:
        """Search memory for what bears on a task. Do this before deciding anything."""
        if not self._exists():
            return recall.Recalled(0, [], [])
        return recall.recall(self.session, self.agent, query, k=k, subject=subject)

    def remember(self, name: str, text: str, subject: Subject = None) -> object:
        """Keep a fact under a short, stable name. The same name rewrites it.

        If the state is "waiting", a gate or an operator must pass it before it can be recalled.
        `resembles` lists notes that it may repeat or contradict. To correct one, use its name.
        """
        return items.remember(self.session, self.agent, name, text, subject=subject)

    def record_decision(
        self,
        input: Annotated[Value, Field(description="What you were asked, or what you saw.")],
        result: Annotated[Value, Field(description="What you decided.")],
        used: Annotated[
            tuple[int, ...], Field(description="The `revision` of each hit that you relied on.")
        ] = (),
        key: Annotated[str | None, Field(description="One decision is kept for each key.")] = None,
        subject: Subject = None,
        conversation: str | None = None,
    ) -> object:
        """Put a decision on record, and get the id that `feedback` and `why` take."""
        report = partial(after_the_fact.report, self.session, self.agent, input, result)
        return report(used=used, key=key, subject=subject, conversation=conversation)

    def decisions(
        self,
        subject: Subject = None,
        key: str | None = None,
        conversation: str | None = None,
        since: AwareDatetime | None = None,
        until: AwareDatetime | None = None,
        score_below: float | None = None,
        version: int | None = None,
        last: Count = 20,
    ) -> object:
        """The latest decisions that meet every condition given, oldest first."""
        if not self._exists():
            return listing.Decisions([])
        where = DecisionFilter(subject, key, conversation, since, until, score_below, version)
        return listing.decisions(self.session, self.agent, where, last=last)

    def feedback(
        self,
        decision: DecisionId,
        score: Annotated[float, Field(ge=0, le=1, description="0 is bad, and 1 is good.")],
        note: str = "",
    ) -> object:
        """Say how a decision turned out. Under 0.5, it becomes a counterexample to learn from."""
        return feedback.give(self.session, self.agent, decision, score, note)

    def why(self, decision: DecisionId) -> object:
        """What a decision saw, recalled and did, and where each item that it used came from."""
        return listing.why(self.session, self.agent, decision)

    def counterexamples(self, limit: Count = 20) -> object:
        """The latest mispredictions and bad feedback. `why` tells each one's decision in full."""
        if not self._exists():
            return counterexamples.Counterexamples([])
        return counterexamples.counterexamples(self.session, self.agent, limit=limit)

    def rulebook(self) -> object:
        """The rules and the executable in force, in the form that `propose` takes."""
        return editing.checkout(self.session, self.agent)

    def propose(
        self,
        name: Annotated[str | None, Field(description="A note's name.")] = None,
        text: Annotated[str | None, Field(description="The note.")] = None,
        rulebook: Annotated[str | None, Field(description="The whole rulebook.")] = None,
        executable: Annotated[str | None, Field(description="Its Python module.")] = None,
        reasoning: Annotated[str, Field(description="Why. The reviewer reads this.")] = "",
        subject: Subject = None,
    ) -> object:
        """Propose a lesson, and get the gates' verdict: adopted, rejected, or waiting for a person.

        Give `name` and `text` for a note. Or give a `rulebook`, in Markdown with a `## name`
        heading for each rule, and its `executable`, which defines init(observation),
        step(state, action), render(state) and outcome(state).
        """
        session, agent = self.session, self.agent
        match name, text, rulebook, executable:
            case str(name), str(text), None, None:
                return proposing.propose_item(
                    session, agent, name, text, subject=subject, reasoning=reasoning
                )
            case None, None, str(rulebook), str(executable):
                return editing.propose_rulebook(
                    session, agent, rulebook, executable, reasoning=reasoning
                )
        raise MinutebookError("Give either `name` and `text`, or `rulebook` and `executable`.")

    def route_skill(self, query: str, k: Count = 3, subject: Subject = None) -> object:
        """Choose a task's skill. A hit's text is its SKILL.md. `skill` is null if none fits."""
        if not self._exists():
            return routing.Routed(0, None, [], [])
        return routing.route(self.session, self.agent, query, k=k, subject=subject)

    def read_skill_file(self, name: str, path: str) -> object:
        """Read a file in a skill's folder, such as a script that its SKILL.md mentions."""
        return library.read_file(self.session, self.agent, name, path)

    def report_outcome(
        self,
        query: str,
        skill: Annotated[str | None, Field(description="Null if none fitted.")],
        success: bool,
        note: str = "",
        subject: Subject = None,
    ) -> object:
        """Say whether a skill did the task that it was chosen for. The router learns from it."""
        return outcomes.report(
            self.session, self.agent, query, skill, success, note=note, subject=subject
        )

    def propose_skill(
        self,
        files: Annotated[dict[str, str], Field(description="By path. SKILL.md must be one.")],
        reasoning: str = "",
    ) -> object:
        """Propose a new or rewritten skill, and get the gates' verdict."""
        return improving.propose_skill(self.session, self.agent, files, reasoning=reasoning)

    def _exists(self) -> bool:
        """Whether the agent exists. A model may read before its first write creates it."""
        try:
            self.session.store.find(self.agent)
        except NotFoundError:
            return False
        return True
