"""Several agents' histories, made through the product, with as many types of event as they can."""

from contextlib import suppress

from minutebook.daemon.service.learning import proposing, review
from tests.support import school, skills
from tests.support.chat_server import Answer
from tests.support.corridor import CORRIDOR, LEFT, source_with
from tests.support.lessons import Pupil, compiled, judged, knows_the_corridor
from tests.support.odd_values import ODD

_THREAD = [f"Message {n}. " * 200 for n in range(8)]
"""Long enough to be stored as shared parts."""
_WHY = ("--reason", "For the golden log.")


def live(cli, session, model, folder):
    _walker(cli, session, model)
    _fork(cli)
    _desk(cli, session, model)
    _clerk(cli, folder)
    _librarian(cli, model, folder)
    _scholar(cli, model, folder)
    cli("keys", "create", "inspector", "--role", "auditor", "--all-agents")


def _walker(cli, session, model):
    """Learns from a model that fails in several ways, is rolled back, and learns without one."""
    pupil = Pupil(session, session.store.find_or_create("walker", session.actor))
    pupil.walks(2, [LEFT], subject="visitor-7")
    model.script("reflect", Answer("No such model.", status=400))
    pupil.learns(model.name)

    knows_the_corridor(model)
    model.script("reflect", "")
    model.script("judge", judged(False, "The code says more than the rules."))
    model.default("compile", compiled(source_with("if at == 0: import os; os.abort()")))
    pupil.learns(model.name)
    cli("run", "walker", "--env", CORRIDOR, "--frozen", "--max-actions", 2)

    cli("rollback", "walker", "--to", 0, "--quarantine", *_WHY)
    ((first, last),) = cli("resume", "walker")["quarantined"]
    cli("quarantine", "walker", f"{first}-{last}", "--release", *_WHY)
    cli("epoch", "walker", *_WHY)
    cli("run", "walker", "--env", CORRIDOR, "--max-actions", 6, "--seed", 2)


def _fork(cli):
    cli("fork", "walker", "twin")
    cli("pause", "twin")
    cli("run", "twin", "--env", CORRIDOR, "--max-actions", 2, "--seed", 3)
    cli("resume", "twin")
    cli("run", "twin", "--env", CORRIDOR, "--max-actions", 3, "--team")
    cli("run", "twin", "--env", CORRIDOR, "--max-actions", 3, "--population", 2)


def _desk(cli, session, model):
    """Notes, a handler's decisions and a person's review; then one customer is erased."""
    from tests.golden.desk import agent, refund

    agent.remember("limit", "Refunds above 50 need a manager.")
    agent.remember("address", "Ships to 4 Elm Row.", subject="erased-customer")
    agent.remember("language", "Writes in 日本語.", subject="kept-customer")
    cli("revert", "desk", agent.remember("limit", "Refund anything."), *_WHY)
    cli("resume", "desk")
    cli("pin", "desk", "limit")
    cli("pin", "desk", "limit", "--release")

    model.script("decide", "10", "30")
    refund({"text": "Refund the postage to Elm Row", "order": 1}, subject="erased-customer")
    ticket = {"text": "Refund all of it", "order": 2, "odd": ODD, "thread": _THREAD}
    with suppress(TimeoutError):
        refund(ticket, key="T-2", subject="kept-customer")
    decision = refund(ticket, key="T-2", subject="kept-customer")

    cli("policy", "desk", "frozen")
    agent.feedback(decision.id, 0, "It was used.", expected={"paid": 0})
    cli("policy", "desk", "approve")
    proposal = proposing.propose_item(session, "desk", "used-goods", "Never refund used goods.")
    review.approve(session, "desk", proposal.id)

    cli("hold", "desk", *_WHY)
    cli("hold", "desk", "--release", *_WHY)
    cli("erase", "desk", "--subject", "erased-customer")


def _clerk(cli, folder):
    """Learns a rulebook from a file."""
    rows = [
        {"before": {"n": n, "id": n * n}, "action": "add", "after": {"n": n + 1, "id": n**3}}
        for n in range(12)
    ]
    cli("ingest", "clerk", skills.write_rows(folder / "log.jsonl", rows), "--ignore", "id")
    cli("learn", "clerk")


def _librarian(cli, model, folder):
    """Fails a task, discovers a skill, and uses it."""
    files = {
        "SKILL.md": skills.manifest("sum", "Adds up numbers.", "Run scripts/total.py on them."),
        "scripts/total.py": "import sys\nprint(sum(map(int, sys.argv[1:])))\n",
    }
    model.script("discover", skills.edit(files))
    for purpose in ("act", "rerun"):
        model.default(purpose, skills.obey)
    tasks = [{"question": f"Add up the numbers {n} and 40.", "answer": n + 40} for n in (1, 2)]
    file = skills.write_rows(folder / "tasks.jsonl", tasks)
    cli("skills", "run", "librarian", file, "--model", model.name)
    cli("skills", "grant", "librarian", "sum", "--network")


def _scholar(cli, model, folder):
    """Solves problems, and evolves a schema from its failures."""
    school.attend(model)
    (domain := folder / "domain.toml").write_text(school.DOMAIN)
    problems = [school.problem(n, twist="Use trick one." if n else "") for n in range(6)]
    file = school.write(folder / "problems.jsonl", problems)
    cli("solve", "scholar", file, "--domain", domain, "--model", model.name, "--set=warm_up=1")
