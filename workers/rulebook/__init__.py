"""The jobs by which a rulebook learns. Each module that is named for a job runs it."""

from minutebook.workers.rulebook import compile, confer, lesson, recompile, reflect, verify, vet

STAGES = {
    lesson.REFLECT: reflect.reflect,
    lesson.COMPILE: compile.compile_rules,
    lesson.VERIFY: verify.verify,
    lesson.CONFER: confer.confer,
    recompile.RECOMPILE: recompile.recompile_rules,
    vet.VET: vet.vet,
}
