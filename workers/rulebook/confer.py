"""The job that holds a team's meeting, when the matter needs a model."""

from dataclasses import replace

from minutebook.events.errors import ErasedError
from minutebook.events.log import Log
from minutebook.events.types.acting import EpisodeStarted
from minutebook.events.types.meetings import MeetingCalled, MeetingHeld
from minutebook.memory.rulebook.evidence import Episode
from minutebook.memory.rulebook.team import gates
from minutebook.memory.rulebook.team.meeting import Meeting
from minutebook.memory.rulebook.team.stage import Stage
from minutebook.projections.rulebook import evidence, workspaces
from minutebook.workers.metering import Meter
from minutebook.workers.rulebook import briefing, team_proposals
from minutebook.workers.rulebook.lesson import Lesson
from minutebook.workers.work import Work


def confer(work: Work) -> None:
    lesson, cause = Lesson.model_validate(work.job.payload), work.job.cause
    assert lesson.terms.model is not None
    with work.reading() as memory:
        record = memory.log.get(cause, MeetingCalled)
        called = record.event
        shelves = workspaces.shelves(memory, called.version)
        episode = _so_far(memory.log, called.episode, cause)
    if record.erased:
        raise ErasedError("The meeting was erased before it was held.")
    told = briefing.gather(work, lesson, called.version)
    earlier = (e for e in told.brief.evidence.episodes if e.position < called.episode)
    history = replace(told.brief.evidence, actions=called.offered, episodes=(*earlier, episode))

    meter = Meter(work, lesson.terms.model, {cause, *told.sources, *shelves.positions})
    stage = Stage(work.workshop.sandbox, told.edition.source, called.offered)
    brief = replace(told.brief, evidence=history)
    minutes = Meeting(meter, stage, brief, shelves.library, called).hold()
    if written := minutes.strategy:
        motion = next(motion for motion in minutes.motions if motion.strategy)
        old = next((s for s in shelves.library.strategies if s.name == written.name), None)
        verdict = gates.rehearsal(stage, motion, written, old, history)

    held = MeetingHeld(
        used=shelves.positions,
        chosen=minutes.chosen,
        persists=minutes.persists,
        motions=tuple(minutes.motions),
        actions=minutes.actions,
        reason=minutes.reason,
        sources=tuple(sorted(meter.calls)),
    )
    with work.finishing() as tx:
        position = tx.append(held, cause=cause).position
        if written:
            verdict = replace(verdict, sources=(position,))
            team_proposals.strategy(tx, called.version, written, verdict, position)
        team_proposals.notes(tx, called.version, minutes.notes, minutes.retired, history, position)


def _so_far(log: Log, start: int, end: int) -> Episode:
    """Unlike evidence, this may have no transition yet."""
    played = evidence.read(log, ((start, end),)).episodes
    return (
        played[-1]
        if played
        else Episode(start, log.get(start, EpisodeStarted).event.observation, ())
    )
