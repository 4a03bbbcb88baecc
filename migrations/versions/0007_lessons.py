"""Each learner has a queue of failures, and unfinished jobs become those of the one engine."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_LANES = {
    "rulebook": "rules",
    "feedback": "notes",
    "bank": "schemas",
    "router": "router.train",
    "tidying": "skill.tidy",
}
_UPDATE = sa.text("""
    UPDATE minutebook.jobs SET lane = :lane, stage = :stage, payload = CAST(:payload AS jsonb),
        joinable = joinable AND :joinable
    WHERE id = :id
""")


def upgrade() -> None:
    connection = op.get_bind()
    connection.exec_driver_sql(
        "UPDATE minutebook.marks SET mark = 'queued', target = 'notes:' || target "
        "WHERE mark = 'unconsidered'"
    )
    for job in connection.exec_driver_sql("SELECT * FROM minutebook.jobs").all():
        name, at, agent = job.stage.partition("@")
        lane, colon, member = job.lane.partition(":")
        stage, payload = _converted(name, job.cause, job.payload)
        values = {"lane": _LANES.get(lane, lane) + colon + member, "stage": stage + at + agent}
        # A skill's failure is in no queue, so a later request must not replace this payload.
        values |= {"payload": json.dumps(payload), "joinable": name != "skill.write", "id": job.id}
        connection.execute(_UPDATE, values)


def _converted(stage: str, cause: int, old: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Return a job's new stage and payload. Its earlier failed rounds are forgotten."""
    if stage.startswith("bank."):
        return _bank(stage, old)
    if stage in ("reflect", "compile", "verify", "vet", "confer", "recompile"):
        return _rules(stage, cause, old)
    if stage in ("skill.tidy", "router.train"):
        model = old.get("lesson", {}).get("model")
        return stage, _config(model, old.get("embedding", old))
    if stage in ("consider", "rerun", "skill.write", "skill.check"):
        lesson = {
            "learner": "skills" if stage.startswith("skill.") else "notes",
            "config": {"model": old["model"]},
            "evidence": [old["failure"]] if old.get("failure") else [],
        }
        if stage in ("rerun", "skill.check"):
            return "verify", lesson | {"proposals": [cause]}
        return "reflect", lesson
    return stage, old


def _rules(stage: str, cause: int, old: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    member, draft = old.get("member", 1), old.get("draft")
    lesson = {"learner": "rules", "config": old["terms"], "settings": {"member": member}}
    if stage == "recompile":
        return stage, old["terms"]
    if stage == "vet":
        return "verify", lesson | {"proposals": [cause]}
    if not draft:
        return "meeting" if stage == "confer" else "reflect", lesson
    lesson["settings"] |= {"seen": draft["seen"], "partial": draft["partial"]}
    lesson |= {"evidence": draft["evidence"], "proposals": draft["proposals"]}
    if stage == "verify":
        return stage, lesson
    return stage, {
        "lesson": lesson,
        "member": member,
        "base": draft["base"],
        "rules": draft["rules"],
    }


def _bank(stage: str, old: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    terms, trial = old["terms"], old["trial"]
    moment = {"tuning": terms["tuning"], "episode": old["episode"], "number": old["number"]}
    config = _config(terms["model"], terms)
    upkeep = moment | {"config": config, "after": old["after"], "handled": old["handled"]}
    upkeep["pending"] = None if stage == "bank.plan" else old["pending"]
    if stage != "bank.verify":
        return "bank.upkeep", upkeep
    following = {"stage": "bank.upkeep", "cause": old["episode"], "payload": upkeep}
    return "verify", {
        "learner": "schemas",
        "settings": moment | {"mechanism": trial["mechanism"], "shown": trial["shown"]},
        "config": config,
        "proposals": [trial["proposal"]],
        "then": following if old["pending"] else None,
    }


def _config(model: object, embedding: dict[str, Any]) -> dict[str, Any]:
    return {
        "model": model,
        "embedder": embedding["embedder"],
        "embedder_timeout": embedding["timeout"],
    }
