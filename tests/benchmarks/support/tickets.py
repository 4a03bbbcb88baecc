"""A shop's notes, and what its customers say. No two texts of one `Writer` are likely the same."""

from random import Random

_GOODS = ("lamp", "chair", "kettle", "rug", "mirror", "clock", "vase", "desk", "radio", "shelf")
_FAULTS = ("broken", "late", "wet", "scratched", "bent", "dirty", "torn", "dented", "used", "faded")
_SENTENCES = (
    "The {good} from order {number} arrived {fault}.",
    "I paid {number} for the {good}, and it should not have come {fault}.",
    "A {good} that is {fault} can be returned with form {number}.",
    "Could you tell me whether a {fault} {good} is covered by policy {number}?",
    "Our warehouse has noted the {fault} {good} under case {number}.",
)


class Writer:
    def __init__(self):
        self._random = Random(0)

    def text(self, characters):
        """Return whole sentences, of at least this length in all."""
        choose, text = self._random.choice, ""
        while len(text) < characters:
            words = {
                "good": choose(_GOODS),
                "fault": choose(_FAULTS),
                "number": choose(range(9999)),
            }
            text += " " + choose(_SENTENCES).format(**words)
        return text.lstrip()
