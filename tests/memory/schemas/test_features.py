import pytest

from minutebook.events.errors import MinutebookError
from minutebook.memory.schemas.bank.configuration import parse
from minutebook.memory.schemas.features import MATHEMATICS, Features, extract
from minutebook.workers.embedders.minilm import MiniLM

SUPPORT = """
name = "support"

[[operators]]
name = "billing"
description = "Charges, invoices and refunds."
cues = ["refund"]

[[operators]]
name = "delivery"
description = "A parcel is late, lost or damaged in shipping."
hints = ["courier"]

[structures]
question = '\\?'

[quantities]
money = '\\$\\d'
"""


@pytest.mark.parametrize(
    ("text", "operator"),
    [
        ("What is the remainder when $7^{50}$ is divided by 5?", "Number Theory"),
        ("Two dice are rolled. What is the probability of a 7?", "Counting & Probability"),
        ("A cone has radius 3 and height 4. Find its volume.", "Geometry"),
        (r"Find the angle between $\mathbf{a}$ and $\mathbf{b}.$", "Precalculus"),
    ],
)
def test_cues_alone_tell_the_operator(text, operator):
    assert extract(MATHEMATICS, text).operator == operator


def test_another_domain_has_its_own_vocabulary():
    features = extract(parse(SUPPORT).domain, "Can I get a REFUND of $5?")
    assert features == Features(
        "billing", "question", (), ("money",), pytest.approx(0.88, abs=0.01)
    )


def test_embeddings_decide_where_no_cue_matches():
    domain, text = parse(SUPPORT).domain, "My package never arrived."
    assert extract(domain, text) == Features("billing", "general", (), (), 0.5)
    assert extract(domain, text, embedder=MiniLM()).operator == "delivery"


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('["refund"]', '["(refund"]', "operators.0.cues.0' is wrong: .* not a regular expression"),
        ('"delivery"', '"billing"', "two operators have one name"),
        ("hints", "hnits", "operators.1.hnits"),
        ('"support"', "support", "not valid TOML"),
    ],
)
def test_a_bad_domain_is_refused_with_its_cause(old, new, cause):
    with pytest.raises(MinutebookError, match=cause):
        parse(SUPPORT.replace(old, new))
