"""A decision's story, for a person."""

from itertools import groupby

from minutebook.daemon.audit.items_used import ItemUsed
from minutebook.daemon.audit.meetings import MeetingView
from minutebook.daemon.audit.provenance import Admission
from minutebook.daemon.audit.story import MATCH_WORDS, Story
from minutebook.daemon.cli.output import (
    author,
    clipped,
    count,
    paragraph,
    promoted,
    say,
    some,
    table,
    titled,
    to_json,
    when,
)
from minutebook.events.names import ERASED
from minutebook.memory.decisions.decision import Call, describe_error
from minutebook.projections.code import CodeSummary

_MAX_EVIDENCE = 5
_MAX_FILES = 40
_HOW = {"right": "rightly", "unknown": "in part", "wrong": "wrongly"}
_ARROWS = {"raised": "raised", "intended": "has no outcome on record", "cancelled": "was cancelled"}
_VIA = {
    "proxy": "recorded by the proxy",
    "wrap": "recorded by a wrapped client",
    "import": "imported from a file",
}
_CONSENT = {
    "allowed": "on starting the run",
    "approved": "when asked",
    "shadow": "the run was in shadow mode",
    "refused": "approval was refused",
    "unasked": "it needs approval, and nobody was there to ask",
}


def render_story(story: Story) -> None:
    say(f"Decision {story.id}, {when(story.time)}, on version {story.version}", "bold")
    rows = _policy_course(story) if story.handler is None else _handler_course(story)
    gone = story.erased_parts
    if gone.input and gone.result:
        rows = [("Erased", "What it saw and did has been erased."), *_feedback(story)]
    if story.learned:
        cause = "miss" if story.handler is None else "feedback"
        rows.append(("Learned", f"This {cause} led to version {story.learned}."))
    table(None, rows)
    if story.meeting:
        _render_meeting(story.meeting)
    decisive = [item for item in story.items if item.decisive] or (
        [] if gone.items else story.items[-1:]
    )
    for _, admitted_together in groupby(sorted(decisive, key=_version), _version):
        _render_items(list(admitted_together))
    if others := [item for item in story.items if item not in decisive]:
        say()
        paragraph(f"Also in force: {_listed(others)}.", indent=0, style="dim")
    if gone.items:
        say(f"It used {count(gone.items, 'item')} of memory, since erased.")
    elif not (story.items or story.erased):
        say("It used nothing from memory.")
    if story.code and story.via not in _VIA:
        _render_code(story.code)


def _render_code(code: CodeSummary) -> None:
    changes = ", with uncommitted changes" if code.dirty else ""
    rows = [
        ("Commit", code.commit and code.commit + changes),
        ("Files", some(code.files, _MAX_FILES)),
        ("Python", code.python),
        ("Libraries", ", ".join(f"{name} {version}" for name, version in code.libraries.items())),
    ]
    say()
    table(None, [row for row in rows if row[1]])


def _render_meeting(meeting: MeetingView) -> None:
    say()
    say(f"The meeting at {meeting.position}, while {meeting.phase}", "bold")
    rows = [("Observer", meeting.scene)] if meeting.scene else []
    for number, motion in enumerate(meeting.motions, 1):
        actions = f" {clipped(motion.actions)}" if motion.actions else ""
        said = f"motion {number}, by {motion.origin}: {motion.reason}{actions}"
        rows.append((motion.role.capitalize(), said))
        rows += [("  Simulator", motion.forecast)] if motion.forecast else []
        rows.append(("  Critic", motion.objection or "No objection."))
    means = "by the model" if meeting.by_model else "by rule"
    rows.append(("Leader", f"motion {meeting.chosen + 1}, {means}. {meeting.reason}"))
    table(None, rows)


def _render_items(items: list[ItemUsed]) -> None:
    say()
    for item in items:
        say(titled(item.kind, item.name), "cyan")
        if item.kind != "executable":
            paragraph(item.text)
    if admitted := items[0].admitted:
        render_admission(admitted)


def _version(item: ItemUsed) -> int:
    return item.admitted.version if item.admitted else 0


def render_admission(admitted: Admission) -> None:
    who = author(admitted.proposer, admitted.actor)
    line = f"Adopted in version {admitted.version}, from {who}"
    if evidence := admitted.evidence:
        more = "…" if len(evidence) > _MAX_EVIDENCE else ""
        line += f", on the evidence at {', '.join(map(str, evidence[:_MAX_EVIDENCE]))}{more}"
    paragraph(f"{line}. {admitted.reasoning}".strip(), style="dim")
    if admitted.origin:
        paragraph(promoted(admitted.origin), indent=4, style="dim")
    for verdict in (verdict for verdict in admitted.verdicts if verdict.reason):
        paragraph(f"{verdict.gate} gate: {verdict.reason}", indent=4, style="dim")


def _handler_course(story: Story) -> list[tuple[str, str]]:
    has_handler = story.via not in _VIA
    about = [
        story.handler if has_handler else None,
        story.key and f"key {story.key}",
        story.subject and f"about {story.subject}",
        story.conversation and f"in {story.conversation}",
        _VIA.get(story.via or ""),
    ]
    gone = story.erased_parts
    rows = [
        (
            "Handler" if has_handler else "Call",
            ERASED if gone.input else ", ".join(filter(None, about)) or "none",
        ),
        ("Saw", ERASED if gone.input else clipped(story.saw)),
    ]
    for call in story.calls:
        if call.ordinal in gone.steps:
            rows.append((f"{call.ordinal}. {call.sort}", ERASED))
            continue
        reply = describe_error(call.reply) if call.status == "raised" else _reply(call)
        arrow = _ARROWS.get(call.status, "→")
        if call.cancelled and call.status != "cancelled":
            arrow = f"was cancelled, and then {arrow}"
        request = "" if call.request is None else clipped(_request(call))
        rows.append((f"{call.ordinal}. {call.label}", f"{request}\n{arrow} {reply}".strip()))
    for settled in story.settlements:
        effect = f"step {settled.step}, {ERASED if settled.erased else settled.name}"
        outcome = "happened" if settled.happened else "did not happen"
        rows.append(("Settled", f"{effect}, {outcome}, said {settled.actor}, {when(settled.time)}"))
    for one in story.predictions:
        rules = f"rules: {', '.join(one.rules) or 'none'}"
        rows.append(("Predicted", f"{one.name}, {_HOW[one.match]} ({rules}). {one.difference}"))
    if (ending := story.ending) and gone.result:
        rows.append(("Raised" if ending.failed else "Returned", ERASED))
    elif ending:
        rows.append(
            ("Raised", describe_error(ending.result))
            if ending.failed
            else ("Returned", clipped(ending.result))
        )
    rows += _feedback(story)
    if grade := story.grade:
        rows.append(("Graded", f"{grade.outcome}{_expected(grade.expected)}. {grade.note}"))
    return rows


def _feedback(story: Story) -> list[tuple[str, str]]:
    if not (feedback := story.feedback):
        return []
    whose = "a reviewer's " if feedback.reviewer else ""
    note = ERASED if story.erased_parts.feedback else feedback.note
    return [("Feedback", f"{whose}score {feedback.score:g}{_expected(feedback.expected)}. {note}")]


def _expected(value: object) -> str:
    return "" if value is None else f", expected {clipped(value)}"


def _request(call: Call) -> object:
    field = {"recall": "query", "llm": "messages"}.get(call.sort)
    return call.request.get(field, call.request) if isinstance(call.request, dict) else call.request


def _reply(call: Call) -> str:
    match call.sort, call.reply:
        case "recall", [*hits] if all(isinstance(hit, dict) for hit in hits):
            return (
                ", ".join(f"{hit.get('name')} (match {hit.get('score', 0):.2f})" for hit in hits)
                or "nothing"
            )
        case "llm", {"text": text}:
            return clipped(text or call.reply.get("tool_calls") or "")
        case "predict", {"fails": fails, "result": result, "rules": [*rules]}:
            outcome = "unknown" if fails is None else f"would {'fail' if fails else 'return'}:"
            by = f", by {', '.join(map(str, rules))}" if rules else ""
            return outcome if fails is None else f"{outcome} {clipped(result)}{by}"
        case "remember", {"version": version}:
            return f"version {version}"
    if isinstance(call.yielded, dict):
        return f"after {clipped(call.yielded.get('value'))}"
    return clipped(call.reply) if call.status == "returned" else ""


def _policy_course(story: Story) -> list[tuple[str, str]]:
    gone = story.erased_parts
    chosen = ERASED if gone.result else f"action {to_json(story.action)}. {story.reason}"
    rows = [
        ("Saw", ERASED if gone.input else clipped(story.saw)),
        ("Chose" if story.withheld else "Did", chosen),
    ]
    if consent := story.withheld or story.approval:
        rows.append(("Withheld" if story.withheld else "Approved", _CONSENT[consent]))
    if len(story.plan) > 1:
        rows.append(("Planned", f"{count(len(story.plan), 'action')}: {clipped(story.plan)}"))
    if story.member:
        others = ", ".join(map(str, story.dissent))
        view = f"others predicted something else: {others}" if others else "all predicted the same"
        rows.append(("Rulebook", f"{story.member} of the population; {view}"))
    if predicted := story.predicted:
        rows.append(("Predicted", _with_outcome(predicted.change, predicted.outcome)))
    elif story.erased:
        rows.append(("Predicted", ERASED))
    if followed := story.followed:
        if story.withheld:
            rows.append(("Watched", f"action {to_json(followed.action)}"))
        happened = _with_outcome(followed.change, followed.outcome)
        rows.append(("Followed", f"{happened} ({MATCH_WORDS[followed.match]})"))
        if followed.counterexample:
            rows.append(("Missed", followed.counterexample))
    return rows


def _with_outcome(change: str, outcome: object) -> str:
    return change if outcome == "playing" else f"{change}; {outcome}"


def _listed(items: list[ItemUsed]) -> str:
    """A population's other rulebooks are only counted."""
    labels = [_label(item) for item in items if item.kind != "rival"]
    if rivals := len(items) - len(labels):
        labels.append(f"{count(rivals, 'item')} of rival rulebooks")
    return ", ".join(labels)


def _label(item: ItemUsed) -> str:
    return f"{item.name} (v{item.admitted.version})" if item.admitted else item.name
