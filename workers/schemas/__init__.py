"""How the schema bank learns: a round is planned, and then each mechanism that is due is a job."""

from minutebook.workers.schemas import plan, reflect, rounds, tidy, verify
from minutebook.workers.work import Stage

STAGES: dict[str, Stage] = {
    rounds.PLAN: plan.plan,
    rounds.stage("audit"): tidy.audit,
    rounds.stage("promote"): tidy.promote,
    rounds.stage("prune"): tidy.prune,
    **{rounds.stage(mechanism): reflect.reflect for mechanism in reflect.MECHANISMS},
    rounds.VERIFY: verify.verify,
}
