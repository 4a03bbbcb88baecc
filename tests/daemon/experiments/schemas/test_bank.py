"""The bank behind a user's own handler, in a domain of theirs."""

import numpy as np
import pytest

from minutebook.daemon.client.agent import Agent
from minutebook.daemon.service.learning import review
from minutebook.daemon.service.schemas import bank
from minutebook.daemon.waiting import until_idle
from minutebook.events.errors import MinutebookError
from minutebook.memory.decisions.sources import Query
from tests.support import doc_examples
from tests.support.scripted_model import Answer, bag_of_words

SUPPORT = """
name = "support"
verifier = "{verifier}"

[[operators]]
name = "refund"
description = "Money back for an order."
cues = ["refund"]

[[operators]]
name = "delivery"
description = "Where a parcel is."
cues = ["parcel"]

[tuning]
warm_up = 0
antipattern_every = 1
"""


def handle(d, ticket):
    return [hit.name for hit in d.recall(ticket, k=1, by="bank")]


def heed(call):
    return f"Final answer: {'escalate' if 'Advice' in call.text else 'pay'}"


@pytest.fixture
def desk(session, name, model):
    """Call it with a verifier, for a function that handles a ticket and reports on it."""

    def open_with(verifier):
        bank.configure(session, name, SUPPORT.format(verifier=verifier))
        decide = Agent.of(session, name).decides(handle)

        def serve(ticket, answer, subject=None, **outcome):
            decision = decide(ticket, subject=subject)
            return bank.report(session, name, decision.id, answer, wait=True, **outcome)

        return serve

    return open_with


@pytest.fixture
def search(session, name):
    def hits(text, hints=None, subject=None, at=None):
        return bank.search(session, name, Query(text, by="bank", hints=hints), subject, at).hits

    return hits


def test_exact_match_verifies_an_update(cli, desk, search, model, name):
    model.default("resolve", heed)
    assert desk("exact")("A refund of 80", "pay", expected="escalate").outcome == "wrong"
    (hit,) = search("Another refund")
    assert "Advice 1 holds" in hit.text
    assert cli("replay", name, "--all")["identical"] == 1


def test_the_gate_does_not_trust_a_reported_outcome(desk, session, name):
    desk("exact")("A refund of 80", "escalate", expected="escalate", success=False)
    proposal = review.proposals(session, name, everything=True).proposals[-1]
    assert proposal.state == "rejected"
    assert proposal.verdicts[0].reason.endswith("the answer of episode 1 is right.")


def test_with_no_verifier_an_update_waits_for_a_person(desk, search, session, name):
    serve = desk("none")
    for _ in range(2):
        serve("A refund of 80", "pay", success=False, note="Over the limit.")
    (waiting,) = review.proposals(session, name).proposals
    assert "Advice" not in search("refund")[0].text
    review.approve(session, name, waiting.id)
    assert "Advice 1 holds" in search("refund")[0].text


def test_a_hook_is_a_moving_average_and_erasure_takes_a_person_out_of_it(cli, desk, search, name):
    def unit(text):
        vector = np.array(bag_of_words(text))
        return vector / np.linalg.norm(vector)

    def cosine(**options):
        return search("refund marmot", **options)[0].data["parts"]["embedding"]

    serve = desk("exact")
    before, own = cosine(), unit(f"refund: {search('refund')[0].text}")
    graded = serve("refund marmot", "pay", subject="customer-41", expected="pay")
    centroid = 0.96 * own + 0.04 * unit("refund marmot")
    expected = centroid @ unit("refund marmot") / np.linalg.norm(centroid)
    assert cosine() == pytest.approx(expected, abs=2e-3)
    assert cosine() > before + 0.01
    assert search("refund")[0].data["parts"]["rate"] == 0.575

    cli("erase", name, "--subject", "customer-41")
    assert cosine() == cosine(at=graded.version) == before
    (episode,) = cli.log(name, "episode.graded")
    assert not {"problem", "vector", "features"} & episode["body"].keys()


def test_a_schema_of_plain_text_is_a_candidate_for_every_operator(cli, desk, search, name):
    desk("exact")
    cli("remember", name, "manners", "Be polite about a parcel.", "--kind", "schema")
    cli("remember", name, "vip", "Call her.", "--kind", "schema", "--subject", "ada")
    assert {hit.name for hit in search("parcel")} == {"delivery", "manners"}
    assert {hit.name for hit in search("parcel", subject="ada")} == {"delivery", "manners", "vip"}
    assert {hit.name for hit in search("parcel", {"operator": "refund"})} == {"refund", "manners"}
    assert len(search("parcel", {"operator": "unheard of"})) == 3
    assert "any" in cli.text("bank", name)
    assert "Operator: delivery" in cli.text("bank", name, "my parcel")


def test_the_bank_works_while_the_embedder_is_down(cli, desk, model, name):
    desk("exact")
    model.embedding = lambda text: Answer("down", status=401)
    found = cli("bank", name, "a parcel that went astray")
    assert [hit["name"] for hit in found["hits"]] == ["delivery"]
    assert "without embeddings" in found["warnings"][0]


def test_a_decision_is_graded_once_and_bad_input_is_refused(desk, search, session, name):
    serve = desk("exact")
    graded = serve("A refund", "pay", expected="pay")
    assert bank.report(session, name, graded.decision, "pay", success=True) == graded
    with pytest.raises(MinutebookError, match="cannot be worked out"):
        serve("A refund", "pay")
    with pytest.raises(MinutebookError, match="hints"):
        search("refund", {"heuristics": 3})
    with pytest.raises(MinutebookError, match="no verifier 'psychic'"):
        desk("psychic")


@pytest.fixture
def client(session, name, model):
    model.default("resolve", heed)
    bank.configure(session, name, SUPPORT.format(verifier="exact"))
    return Agent.of(session, name)


def refund(cli, name):
    """Return the schema's text and its uses, wins and rate."""
    (item,) = [item for item in cli("show", name)["items"] if item["name"] == "refund"]
    return item["text"], [item["stats"][figure] for figure in ("uses", "wins", "rate")]


def test_feedback_alone_reaches_the_schema_and_its_learner(cli, client, session, name):
    decision = client.decides(handle)("A refund of 80")
    report = client.feedback(decision.id, 0, "Over the limit.", expected="escalate", reviewer=True)
    assert report.warnings == []
    until_idle(session, session.store.find(name), "schemas")
    text, stats = refund(cli, name)
    assert ("Advice 1 holds" in text, stats) == (True, [1, 0, 0.45])


def test_one_customers_word_does_not_change_a_schema(cli, client, session, name):
    decision = client.decides(handle)("A refund of 80", subject="ada")
    client.feedback(decision.id, 0, "Over the limit.", expected="escalate")
    until_idle(session, session.store.find(name), "schemas")
    (waiting,) = review.proposals(session, name).proposals
    assert "Fewer than 3 subjects" in waiting.reason
    assert "Advice" not in refund(cli, name)[0]


def test_a_reviewers_score_replaces_a_customers(cli, client, session, model, name):
    decision = client.decides(handle)("A refund of 80", subject="ada").id
    client.feedback(decision, 1)
    assert refund(cli, name)[1] == [1, 1, 0.575]
    for _ in range(2):
        client.feedback(decision, 0, "Over the limit.", expected="escalate", reviewer=True)
    client.feedback(decision, 0.9)
    until_idle(session, session.store.find(name), "schemas")
    text, stats = refund(cli, name)
    assert ("Advice 2 holds" in text, stats) == (True, [1, 0, 0.45])
    assert cli("why", name, decision)["grade"]["outcome"] == "wrong"
    # The success that was taken back is not among the problems that the advice must keep.
    assert [call.purpose for call in model.requests] == ["antipattern", "resolve"]
    assert cli("rebuild", name, "--check")["ok"]


def test_a_customer_can_replace_their_own_score_but_not_a_reported_answer(cli, client, name):
    scored, reported = (client.decides(handle)(f"A refund of {n}").id for n in (1, 2))
    client.feedback(scored, 0)
    client.feedback(scored, 1)
    client.report_answer(reported, "pay", expected="pay")
    client.feedback(reported, 0)
    assert refund(cli, name)[1][:2] == [2, 2]


def test_the_example_in_the_docs(installation, tmp_path):
    examples = doc_examples.blocks("docs/papers/schemas.md", "python")
    assert doc_examples.run(examples, tmp_path, MINUTEBOOK_EMBEDDER="none").strip() == "right"
