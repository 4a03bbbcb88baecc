"""All that the API offers about one agent. The server's routes and the client both come from here.

To offer a service function, add its line. `tests/daemon/api/shape.txt` pins the result.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

from minutebook.daemon.api.access import Caller
from minutebook.daemon.api.operation import Operation, Paging
from minutebook.daemon.service.control import (
    budget,
    erasure,
    holds,
    items,
    retention,
    steering,
    undoing,
)
from minutebook.daemon.service.decisions import (
    after_the_fact,
    calls,
    code,
    effects,
    heartbeats,
    listing,
    predicting,
    recording,
    reruns,
)
from minutebook.daemon.service.history import investigation, snapshots, timeline, versions
from minutebook.daemon.service.integrity import checkpoint_text, rebuilding
from minutebook.daemon.service.learning import (
    alerts,
    conversation_scores,
    counterexamples,
    feedback,
    lessons,
    proposing,
    review,
)
from minutebook.daemon.service.promotion import promoting
from minutebook.daemon.service.rulebooks import detached, editing
from minutebook.daemon.service.schemas import bank
from minutebook.daemon.service.search import dispatch
from minutebook.daemon.service.skills import improving, library, outcomes, routing
from minutebook.daemon.session import Role

READ: tuple[Role, ...] = ("agent", "auditor", "operator")
AUDIT: tuple[Role, ...] = ("auditor", "operator")
ACT: tuple[Role, ...] = ("agent", "operator")
OPERATE: tuple[Role, ...] = ("operator",)


def _reaches_the_fork(caller: Caller, agent: str, given: Mapping[str, Any]) -> None:
    caller.require_agent(given["name"])


def _reaches_the_receiver(caller: Caller, agent: str, given: Mapping[str, Any]) -> None:
    caller.require_agent(given["to"])


def _reaches_the_family(caller: Caller, agent: str, given: Mapping[str, Any]) -> None:
    caller.require_family(agent)


get, post = partial(Operation, "GET"), partial(Operation, "POST")
slow = partial(post, slow=True)
# The server imports no handler, and calls no model but its own: `relay:DIR` would name a folder.
rerun = partial(slow, fixed={"load_handlers": False, "may_call_model": False})
erase = partial(slow, guard=_reaches_the_family)

OPERATIONS = (
    # Memory.
    get("/version", versions.version_at, READ),
    get("/versions", versions.versions, READ, paging=Paging("versions", "version")),
    get("/items", snapshots.show, READ, paging=Paging("items")),
    post("/recall", dispatch.search, READ, renamed={"text": "query"}),
    post("/remember", items.remember, ACT),
    post("/retire", items.retire, OPERATE),
    post("/pin", items.pin, OPERATE),
    # Decisions.
    get("/decisions", listing.decisions, READ, paging=Paging("decisions", "id")),
    get("/decisions/{decision}", recording.decision_record, READ),
    get("/decisions/{decision}/why", listing.why, READ),
    get("/decisions/{decision}/code", code.stored_code, READ, under="modules"),
    get("/decisions/{decision}/snapshot", code.stored_snapshot, READ),
    post("/report", after_the_fact.report, ACT),
    post("/code", code.store_code, ACT, under="code"),
    post("/snapshots", code.store_snapshot, ACT, under="code", fixed={"redacted": False}),
    post("/decisions", recording.open_decision, ACT),
    post("/decisions/{decision}/calls", calls.record_call, ACT),
    post("/heartbeat", heartbeats.beat, ACT, under="decisions", repeatable=True),
    post("/decisions/{decision}/reveal", recording.revealed, ACT, repeatable=True),
    post("/decisions/{decision}/close", recording.close_decision, ACT),
    post("/decisions/{decision}/feedback", feedback.give, ACT),
    post("/conversations/feedback", conversation_scores.give, ACT),
    post("/decisions/{decision}/predict", predicting.predict_call, READ),
    post("/decisions/{decision}/settle", effects.settle, OPERATE),
    get("/effects", effects.open_effects, READ),
    # Learning.
    get("/counterexamples", counterexamples.counterexamples, READ),
    get("/alerts", alerts.alerts, READ),
    slow("/learn", lessons.learn, ACT),
    get("/proposals", review.proposals, READ),
    get("/proposals/{proposal}", review.proposal, READ),
    slow("/proposals", proposing.propose_item, ACT),
    get("/rulebook", editing.checkout, READ),
    slow("/rulebook", editing.propose_rulebook, ACT, fixed={"model": None}),
    post("/proposals/{proposal}/approve", review.approve, OPERATE, fixed={"expect": None}),
    post("/proposals/{proposal}/reject", review.reject, OPERATE),
    # Skills.
    get("/skills", library.listing, READ),
    get("/skills/file", library.read_file, READ),
    post("/skills/route", routing.route, READ),
    post("/skills/outcomes", outcomes.report, ACT),
    slow(
        "/skills/proposals", improving.propose_skill, ACT, fixed={"model": None, "default_name": ""}
    ),
    slow("/skills/train", improving.train, OPERATE),
    # Schemas.
    get("/bank", bank.view, READ),
    post("/bank", bank.configure, OPERATE),
    slow("/decisions/{decision}/answer", bank.report, ACT),
    # Investigating.
    get(
        "/events", timeline.log, AUDIT, renamed={"of": "type"}, paging=Paging("events", "position")
    ),
    get("/diff", investigation.diff, AUDIT),
    get("/blame", investigation.blame, AUDIT),
    get("/impact", investigation.impact, AUDIT),
    rerun("/replay", reruns.replay, AUDIT),
    rerun("/whatif", reruns.whatif, AUDIT),
    rerun("/bisect", reruns.bisect, AUDIT),
    # Undoing and steering.
    post("/rollback", undoing.rollback, OPERATE),
    slow("/revert", undoing.revert, OPERATE, fixed={"model": None}),
    post("/fork", undoing.fork, OPERATE, guard=_reaches_the_fork),
    slow(
        "/promote", promoting.promote, OPERATE, fixed={"model": None}, guard=_reaches_the_receiver
    ),
    post("/pause", steering.pause, OPERATE),
    post("/resume", steering.resume, OPERATE, fixed={"expect": None}),
    post("/policy", steering.set_policy, OPERATE, fixed={"expect": None}),
    get("/budget", budget.budget, AUDIT),
    post("/budget", budget.set_budget, OPERATE, fixed={"expect": None}),
    post("/quarantine", steering.quarantine, OPERATE),
    post("/epoch", steering.open_epoch, OPERATE),
    slow("/rebuild", rebuilding.rebuild, OPERATE),
    get("/runs", detached.runs, AUDIT),
    post("/stop", detached.stop, OPERATE),
    # Proving and erasing.
    slow("/verify", checkpoint_text.verify, AUDIT),
    slow("/checkpoint", checkpoint_text.checkpoint, AUDIT),
    slow("/consistency", checkpoint_text.consistency, AUDIT),
    erase("/erase/subject", erasure.erase_subject, OPERATE),
    erase("/erase/conversation", erasure.erase_conversation, OPERATE),
    erase("/erase/item", erasure.erase_item, OPERATE),
    erase("/erase/before", erasure.erase_before, OPERATE),
    get("/retention", retention.retention, AUDIT, guard=_reaches_the_family),
    post("/retention", retention.set_retention, OPERATE, guard=_reaches_the_family),
    get("/holds", holds.listed, AUDIT, guard=_reaches_the_family),
    post("/hold", holds.hold, OPERATE, guard=_reaches_the_family),
    post("/release", holds.release, OPERATE, guard=_reaches_the_family),
)
