"""How a rulebook is learned: its learner, its gates, and the jobs that are its own."""

from minutebook.workers.rulebook import compile, meeting, recompile

STAGES = {
    compile.COMPILE: compile.compile_rules,
    recompile.RECOMPILE: recompile.recompile_rules,
    meeting.MEETING: meeting.hold_meeting,
}
