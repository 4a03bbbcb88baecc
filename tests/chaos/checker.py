"""Holds the logs against the journal and against themselves. Each property yields its breaches."""

from collections import Counter, defaultdict
from itertools import pairwise

from minutebook.daemon.service.decisions import reruns
from minutebook.daemon.service.decisions.reruns import RerunOptions
from minutebook.daemon.service.integrity import proofs, rebuilding
from minutebook.events.encoding import encode
from minutebook.events.types import acting, control, handling, learning
from minutebook.events.types.housekeeping import JobFailed
from minutebook.projections import decisions
from minutebook.workers import jobs
from tests.chaos.timeline import ORDERS, Timeline, read

_ENDINGS = (learning.AdoptionMade, learning.ProposalRejected)
_GATES = {"executable": [{"replay", "fidelity"}], "note": [{"rerun"}, {"operator"}]}
"""By the kind of item: the sets of gates, of which an adoption needs one."""


class History(Timeline):
    """One agent's log, what failovers took from it, and what the journal says of that agent."""

    def __init__(self, cluster, name):
        self.cluster, self.session, self.name = cluster, cluster.session, name
        with self.session.reading(name) as memory:
            super().__init__(*read(memory.log))
            self.unfinished = jobs.states(memory.connection, memory.agent.id)
        self.lost = sum(map(self.facts_lost_in, cluster.losses[name]), Counter())
        """The facts that only an old primary has. They are all that a failover excuses."""
        self.written = self.facts() + self.lost
        self.receipts = defaultdict(list)
        for payment in self.told("paid"):
            self.receipts[payment["ticket"]].append(payment["receipt"])

    def told(self, kind):
        return self.cluster.journal.entries(kind, agent=self.name)


def nothing_lost(history):
    for session in history.cluster.sessions():
        yield from (f"{problem}" for problem in proofs.verify(session, history.name).problems)
    told = history.told
    once = {
        *(("read", one["position"], one["leaf"]) for one in told("read")),
        *(("ordered", one["reason"]) for one in told("ordered")),
        *(("decided", one["id"], one["key"], encode(one["result"])) for one in told("decided")),
        *(("scored", one["id"], one["score"]) for one in told("scored")),
    }
    acted = (("acted", one["seed"], one["step"], one["action"]) for one in told("acted"))
    yield from (f"{fact} is not on record" for fact in Counter([*once, *acted]) - history.written)


def no_outcome_lost(history):
    """Each payment's receipt was recorded by the process that made it, and reached the caller."""
    for ticket, receipts in history.receipts.items():
        missing = [one for one in receipts if not history.written["paid", ticket, encode(one)]]
        if len(missing) > history.lost["intended", ticket]:
            yield f"{ticket} was paid, and the receipts {missing} are not on record"
    for told in history.told("decided"):
        if told["result"].get("receipt") not in [None, *history.receipts.get(told["key"], [])]:
            yield f"decision {told['id']} gave a receipt for a payment that it did not make"


def nothing_misdelivered(history):
    """Each result names the ticket that it answers, and quotes the notes that it recalled."""
    owners = {note["text"]: note["subject"] for note in history.told("noted")}
    for told in history.told("decided"):
        if (answered := told["result"]["ticket"]) != told["key"]:
            yield f"the caller of {told['key']} got the result of {answered}"
        for text in told["result"].get("recalled", []):
            if owners.get(text, told["subject"]) != told["subject"]:
                yield f"{told['subject']} got a note of {owners[text]}, in {told['id']}"


def nothing_doubled(history):
    keys = [record.event.key for record in history.of(handling.DecisionOpened)]
    reasons = [record.event.reason for record in history.of(*ORDERS)]
    for name, count in Counter(filter(None, [*keys, *reasons])).items():
        if count > 1:
            yield f"{name} is on record {count} times"
    for ticket, receipts in history.receipts.items():
        if len(receipts) > 1 + history.lost["intended", ticket]:
            yield f"{ticket} was paid {len(receipts)} times"
    yield from _doubled_results(history)
    yield from _two_drivers(history)


def _doubled_results(history):
    for opened in history.of(handling.DecisionOpened):
        # Feedback names only an id, and a decision that a failover lost may have had the same.
        namesakes = history.lost["opened", decisions.decision_id(opened.position)]
        if len(given := history.effects(opened, handling.FeedbackGiven)) > 1 + namesakes:
            yield f"event {opened.position} led to {len(given)} of feedback.given"
    at_most_one = [
        ((acting.EpisodeStarted, acting.ObservationMade), (acting.DecisionMade,)),
        ((acting.DecisionMade,), (acting.ObservationMade,)),
        ((acting.CounterexampleFound,), (learning.ReflectionMade, learning.ReflectionFailed)),
        ((learning.ReflectionMade,), (learning.CompileAttempted,)),
        ((learning.ProposalMade,), _ENDINGS),
    ]
    for causes, effects in at_most_one:
        for cause in history.of(*causes):
            if len(found := history.effects(cause, *effects)) > 1:
                yield f"event {cause.position} led to {len(found)} of {found[0].event.type_name}"
    made = history.of(learning.VersionMade)
    if [record.event.version for record in made] != list(range(1, len(made) + 1)):
        yield "the versions are not numbered one by one"


def _two_drivers(history):
    played = acting.EpisodeStarted, acting.DecisionMade, acting.ObservationMade
    run_of = {}
    for record in history.of(acting.RunStarted, *played):
        run_of[record.position] = run_of.get(record.cause, record.position)
    for (_, earlier), (position, later) in pairwise(run_of.items()):
        if later < earlier:
            yield f"run {later} wrote event {position} after run {earlier} had started"


def adoptions_have_verdicts(history):
    for adoption in history.of(learning.AdoptionMade):
        proposal = history.at[adoption.cause]
        given = history.effects(proposal, learning.VerdictGiven)
        earlier = {r.position: r.event for r in given if r.position < adoption.position}
        cited = [earlier.get(position) for position in adoption.event.verdicts]
        if (
            not cited
            or None in cited
            or not all(v.passed or v.needs_review for v in earlier.values())
        ):
            yield f"adoption {adoption.position} has a verdict that is missing, or against it"
            continue
        passed = {verdict.gate for verdict in cited}
        for kind in {change.kind for change in proposal.event.changes} & _GATES.keys():
            if not any(needed <= passed for needed in _GATES[kind]):
                yield f"adoption {adoption.position} has passed only {sorted(passed)}"


def no_adoption_across_a_rollback(history):
    undos = [record.event for record in history.of(control.UndoMade)]
    for adoption in history.of(learning.AdoptionMade):
        made, version = history.at[adoption.cause].event, adoption.event.version
        base, keys = made.base, {*made.reads, *(change.key for change in made.changes)}
        undone = [
            undo.version
            for undo in undos
            if keys.intersection(undo.paused) or getattr(undo, "scope", "") in ("general", "all")
        ]
        if crossed := [between for between in undone if base < between < version]:
            yield f"version {version} was based on {base}, before the rollback at {crossed[0]}"


def jobs_ended(history):
    yield from (f"{count} jobs are still {state}" for state, count in history.unfinished.items())
    for proposal in history.of(learning.ProposalMade):
        if not history.effects(proposal, *_ENDINGS, learning.ProposalDeferred, JobFailed):
            yield f"nothing came of proposal {proposal.position}"
    for reflection in history.of(learning.ReflectionMade):
        followers = learning.CompileAttempted, learning.ProposalMade, JobFailed
        if reflection.event.choice != "keep" and not history.effects(reflection, *followers):
            yield f"nothing came of reflection {reflection.position}"


def projections_equal_a_rebuild(history):
    report = rebuilding.rebuild(history.session, history.name, check=True)
    yield from (f"{rows} rows of {table} differ" for table, rows in report.differences.items())


def decisions_replay(history):
    options = RerunOptions(load_handlers=True)
    report = reruns.replay(history.session, history.name, None, options)
    if report.identical != len(history.of(acting.Decision)):
        yield f"{report.identical} of {len(history.of(acting.Decision))} decisions are identical"
        yield from (f"{one.id}: {one.detail}" for one in report.details)


PROPERTIES = (
    nothing_lost,
    no_outcome_lost,
    nothing_doubled,
    nothing_misdelivered,
    adoptions_have_verdicts,
    no_adoption_across_a_rollback,
    jobs_ended,
    projections_equal_a_rebuild,
    decisions_replay,
)


def check(histories):
    """The breaches, by the name of the property. Those that hold are left out."""
    found = {
        holds.__name__: [f"{one.name}: {breach}" for one in histories for breach in holds(one)]
        for holds in PROPERTIES
    }
    return {name: breaches for name, breaches in found.items() if breaches}
