"""A model's way from counterexample to version, through litellm and the real workers."""

import pytest

from minutebook.events.types import Event
from minutebook.events.types.acting import CounterexampleFound
from minutebook.events.types.housekeeping import JobFailed
from minutebook.events.types.learning import (
    AdoptionMade,
    CompileAttempted,
    ModelCalled,
    ProposalRejected,
    ReflectionFailed,
    ReflectionMade,
    VerdictGiven,
)
from tests.support.corridor import LEFT, RIGHT, SOURCE, source_with
from tests.support.lessons import RULES, compiled, judged, knows_the_corridor, reflection
from tests.support.odd_values import ODD_TEXT
from tests.support.scripted_model import Answer

NO_WALL = SOURCE.replace("max(at - 1, 0)", "at - 1")


@pytest.fixture(autouse=True)
def _a_tour_and_a_good_model(pupil, model):
    pupil.walks(subject="ann")
    knows_the_corridor(model)


def purposes(model):
    return [call.purpose for call in model.requests]


def verdicts(pupil):
    return [(v.gate, v.passed) for v in pupil.events(VerdictGiven) if v.gate != "operator"]


def test_a_revision_is_adopted_and_each_step_is_an_event_with_a_cause(pupil, model):
    pupil.learns(model.name)
    assert (pupil.version, pupil.rules, pupil.edition.source) == (1, RULES, SOURCE)
    assert purposes(model) == ["reflect", "compile", "judge"]
    assert verdicts(pupil) == [("replay", True), ("fidelity", True)]

    log = {record.position: record for record in pupil.records(Event)}
    chain = pupil.records(AdoptionMade)
    while chain[-1].cause:
        chain.append(log[chain[-1].cause])
    assert [record.event.type_name for record in chain] == [
        *("adoption.made", "proposal.made", "compile.attempted"),
        *("reflection.made", "counterexample.found"),
    ]
    start = pupil.records(CounterexampleFound)[0].position
    assert all(record.cause for position, record in log.items() if position > start)


def test_the_log_has_each_prompt_and_raw_reply(pupil, model):
    raw = f'<think>{{"choice": "keep"}}?</think>Here:\n```json\n{reflection(rules=RULES)}\n```'
    model.script("reflect", raw)
    pupil.learns(model.name)
    calls = pupil.events(ModelCalled)
    assert [list(call.messages) for call in calls] == [call.messages for call in model.requests]
    assert (calls[0].reply, pupil.rules) == (raw, RULES)


def test_prompts_inherit_the_subjects_of_the_evidence_that_they_show(pupil, model):
    pupil.learns(model.name)
    with pupil.reading() as memory:
        observed = next(memory.log.stored(["observation.made"])).body.subjects
        reflect, compile_, _ = (s.body.subjects for s in memory.log.stored(["model.called"]))
    assert reflect == compile_ == observed != ()


def test_the_judge_sees_nothing_of_the_conversation(pupil, model):
    model.script("reflect", reflection(rules=RULES, reasoning="Trust me, judge."))
    pupil.learns(model.name)
    assert ["Trust me" in call.text for call in model.requests] == [False, True, False]


def test_keep_changes_nothing(pupil, model):
    model.script("reflect", reflection("keep"))
    pupil.learns(model.name)
    assert [event.choice for event in pupil.events(ReflectionMade)] == ["keep"]
    assert (pupil.version, purposes(model)) == (0, ["reflect"])


def test_repair_changes_the_code_and_no_rule(pupil, model):
    pupil.believes(NO_WALL)
    rules = pupil.edition.rules
    model.script("reflect", reflection("repair"))
    pupil.learns(model.name)
    assert (pupil.version, pupil.edition.source, pupil.edition.rules) == (2, SOURCE, rules)


def test_no_model_is_called_when_the_rulebook_already_explains_everything(pupil, model):
    pupil.believes(SOURCE)
    pupil.learns(model.name)
    assert (pupil.version, model.requests) == (1, [])


def test_a_failed_replay_is_feedback_for_the_next_round(pupil, model):
    model.script("compile", compiled(NO_WALL))
    pupil.learns(model.name)
    assert purposes(model) == ["reflect", "compile", "reflect", "compile", "judge"]
    assert pupil.events(VerdictGiven)[0].reason in model.requests[2].text
    assert (pupil.version, pupil.edition.source) == (1, SOURCE)


def test_code_that_replays_but_is_unfaithful_is_refused_until_rounds_run_out(pupil, model):
    model.default("judge", judged(False, "No rule mentions cell 9."))
    pupil.learns(model.name, rounds=2)
    assert verdicts(pupil) == [("replay", True), ("fidelity", False)] * 2
    assert "No rule mentions cell 9." in model.requests[3].text
    assert pupil.version == 0


def test_a_judge_that_gives_no_verdict_passes_nothing(pupil, model):
    model.script("judge", "Looks fine to me!")
    pupil.learns(model.name, rounds=1)
    assert (pupil.version, verdicts(pupil)[-1]) == (0, ("fidelity", False))


def test_code_that_does_not_parse_is_an_event_and_feedback(pupil, model):
    model.script("compile", compiled("def step(:\n"))
    pupil.learns(model.name)
    assert [attempt.compiled for attempt in pupil.events(CompileAttempted)] == [False, True]
    assert "not valid Python" in model.requests[2].text


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Answer(""), "is empty"),
        (Answer(None, refusal="Not today."), "refused"),
        (Answer(reflection(rules=RULES)[:40], finish="length"), "cut off at the token limit"),
    ],
    ids=["empty", "refused", "cut-off"],
)
def test_a_useless_reply_is_an_event_that_names_the_cause(pupil, model, reply, cause):
    model.script("reflect", reply)
    pupil.learns(model.name, rounds=1)
    (failure,) = pupil.events(ReflectionFailed, ReflectionMade)
    assert cause in failure.error
    assert pupil.version == 0


@pytest.mark.parametrize("removes", [False, True])
def test_twelve_rules_rewritten_to_none_remain(pupil, model, removes):
    twelve = {f"rule-{n}": f"Rule number {n}." for n in range(12)}
    pupil.believes(NO_WALL, twelve)
    model.script("reflect", reflection(remove=list(twelve) if removes else []))
    pupil.learns(model.name, rounds=1)
    assert len(pupil.events(ReflectionFailed)) == 1
    assert (pupil.version, pupil.rules) == (1, twelve)


def test_odd_characters_in_a_reply_are_kept(pupil, model):
    model.script("reflect", reflection(rules=RULES, reasoning=ODD_TEXT))
    model.script("judge", judged(reason=ODD_TEXT))
    pupil.learns(model.name)
    assert pupil.events(ReflectionMade)[0].reasoning == ODD_TEXT
    assert (pupil.version, pupil.events(VerdictGiven)[-1].reason) == (1, ODD_TEXT)


def test_the_smallest_candidate_that_passes_is_adopted(pupil, model):
    longer = source_with("unused = 'a remark that makes this candidate the longest'")
    model.script("compile", *map(compiled, (longer, NO_WALL, SOURCE)))
    pupil.learns(model.name, candidates=3)
    assert (pupil.version, pupil.edition.source) == (1, SOURCE)
    assert [event.ground for event in pupil.events(ProposalRejected)] == ["gate", "outdone"]


@pytest.mark.parametrize(("gate", "version"), [("exact", 0), ("regression", 1)])
def test_only_the_regression_policy_admits_a_partial_rulebook(pupil, model, gate, version):
    model.script("compile", compiled(source_with('if action == 0: return "<unknown>"')))
    pupil.learns(model.name, gate=gate, rounds=1)
    assert pupil.version == version


@pytest.mark.parametrize("remedy", ["quarantine", "epoch"])
def test_a_corrupt_record_gets_a_verdict_and_an_operator_can_set_it_aside(
    cli, name, pupil, model, remedy
):
    _, corrupt = pupil.walks(2, [LEFT, RIGHT], cells=[1, 3])
    pupil.learns(model.name, rounds=1)
    assert verdicts(pupil) == [("evidence", False), ("replay", False)]
    assert f"and {corrupt}," in pupil.events(VerdictGiven)[0].reason

    cli(remedy, name, *[corrupt] * (remedy == "quarantine"), "--reason", "A bad sensor.")
    pupil.walks()
    pupil.learns(model.name, rounds=1)
    assert pupil.edition.source == SOURCE


def test_the_inducer_learns_what_it_can_from_evidence_that_contradicts_itself(pupil):
    pupil.walks(2, [LEFT, RIGHT], cells=[1, 3])
    pupil.learns()
    assert verdicts(pupil) == [("evidence", False), ("replay", True), ("fidelity", True)]
    assert pupil.version == 1


@pytest.mark.slow
def test_candidates_that_misbehave_fail_and_the_worker_goes_on_to_the_next(pupil, model, tmp_path):
    private = tmp_path / "private"
    private.write_text("For the test's eyes only.")
    misdeeds = {
        "while True: pass": "ran for over",
        "import os; os.abort()": "crashed",
        "while True: print('x' * 9999)": "printed over",
        "hoard = bytearray(1 << 33)": "used over 1024 MiB",
        f"open({str(private)!r})": "private",
        "import socket; socket.socket()": "tried to use the network",
    }
    candidates = [*map(source_with, misdeeds), SOURCE + f"# {list(range(99))}\n"]
    model.script("compile", *map(compiled, candidates))
    pupil.learns(model.name, candidates=len(candidates))

    *refusals, _, _ = pupil.records(VerdictGiven)
    refusals.sort(key=lambda record: record.cause)
    for record, cause in zip(refusals, misdeeds.values(), strict=True):
        assert not record.event.passed
        assert cause in record.event.reason
    assert (pupil.edition.source, pupil.events(JobFailed)) == (candidates[-1], [])
