"""The job that holds a team's meeting, when the matter needs a model."""

from dataclasses import replace

from minutebook.events.errors import ErasedError
from minutebook.events.log import Log
from minutebook.events.types.acting import EpisodeStarted
from minutebook.events.types.meetings import MeetingCalled, MeetingHeld
from minutebook.memory.gates import Verdict
from minutebook.memory.rulebook.evidence import Episode, Evidence
from minutebook.memory.rulebook.team import gates
from minutebook.memory.rulebook.team.meeting import Meeting, Minutes
from minutebook.memory.rulebook.team.rehearser import Rehearser
from minutebook.memory.rulebook.team.workspace import Library
from minutebook.projections.rulebook import evidence, workspaces
from minutebook.workers.learning.lessons import Lesson
from minutebook.workers.metering import MeteredModel
from minutebook.workers.rulebook import team_proposals
from minutebook.workers.rulebook.context import gather
from minutebook.workers.work import Work

MEETING = "meeting"
"""The name of the job, and of its lane."""


def hold_meeting(work: Work) -> None:
    lesson, cause = Lesson.model_validate(work.job.payload), work.job.cause
    assert lesson.config.model is not None
    with work.reading() as memory:
        record = memory.log.get(cause, MeetingCalled)
        called = record.event
        library = workspaces.library(memory, called.version)
        episode = _so_far(memory.log, called.episode, cause)
        if record.erased:
            raise ErasedError("The meeting was erased before it was held.")
        context = gather(memory, work.worker.sandbox, lesson, 1, called.version)
    earlier = (e for e in context.brief.evidence.episodes if e.position < called.episode)
    history = replace(context.brief.evidence, actions=called.offered, episodes=(*earlier, episode))

    model = MeteredModel(work, lesson.config.model, {cause, *context.sources, *library.positions})
    rehearser = Rehearser(work.worker.sandbox, context.edition.source, called.offered)
    brief = replace(context.brief, evidence=history)
    minutes = Meeting(model, rehearser, brief, library, called).hold()
    verdict = _rehearsed(minutes, library, rehearser, history)

    held = MeetingHeld(
        used=library.positions,
        chosen=minutes.chosen,
        persists=minutes.persists,
        motions=tuple(minutes.motions),
        actions=minutes.actions,
        reason=minutes.reason,
        sources=tuple(sorted(model.calls)),
    )
    with work.finishing() as tx:
        position = tx.append(held, cause=cause).position
        if minutes.strategy and verdict:
            verdict = replace(verdict, sources=(position,))
            team_proposals.strategy(tx, called.version, minutes.strategy, verdict, position)
        team_proposals.notes(tx, called.version, minutes.notes, minutes.retired, position)


def _rehearsed(
    minutes: Minutes, library: Library, rehearser: Rehearser, history: Evidence
) -> Verdict | None:
    """The verdict on the strategy that the meeting wrote, if it wrote one."""
    if (written := minutes.strategy) is None:
        return None
    motion = next(motion for motion in minutes.motions if motion.strategy)
    old = next((item for item in library.strategies if item.name == written.name), None)
    return gates.rehearsal(rehearser, motion, written, old, history)


def _so_far(log: Log, start: int, end: int) -> Episode:
    """The episode under way. Unlike evidence, it may have no transition yet."""
    if played := evidence.read(log, ((start, end),)).episodes:
        return played[-1]
    return Episode(start, log.get(start, EpisodeStarted).event.observation, ())
