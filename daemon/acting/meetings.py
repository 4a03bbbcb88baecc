"""Records a team's meetings, and waits while the workers hold them."""

from dataclasses import dataclass

from minutebook.daemon.acting.requester import LessonRequester
from minutebook.events.agents import Agent
from minutebook.events.types.meetings import MeetingCalled
from minutebook.memory.rulebook.policy_client import Choice, PolicyClient
from minutebook.memory.sandbox import SandboxError
from minutebook.projections.store import Store


@dataclass
class Meetings:
    store: Store
    agent: Agent
    actor: str
    subject: str | None
    policy: PolicyClient
    requester: LessonRequester | None

    ruling: int | None = None
    """The position of the event that chose the current batch of actions."""
    used: tuple[int, ...] = ()
    """The revisions of memory that the meeting read."""

    def hold(self, choice: Choice, *, episode: int, seen: int, version: int) -> Choice:
        """Return the choice that stands after the meeting, if this one opens any."""
        if choice.agenda is None:
            return choice
        try:
            called = MeetingCalled(episode=episode, version=version, **choice.agenda)
        except (TypeError, ValueError) as error:
            raise SandboxError("error", "the policy's agenda makes no sense") from error
        with self.store.writing(self.agent, self.actor) as tx:
            position = tx.append(called, cause=seen, subject=self.subject).position
            asked = called.open and self.requester and self.requester.call_meeting(tx, position)
        held = self.requester.await_meeting(position) if self.requester and asked else None
        self.ruling, self.used = (held.position, held.event.used) if held else (position, ())
        return self.policy.overrule(choice, held.event) if held else choice
