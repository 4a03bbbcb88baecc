"""Puts a law into English, and names it."""

from typing import Any

from minutebook.daemon.plugins.grid.induction.terms import FORMS, Term, root
from minutebook.daemon.plugins.grid.rules import Law
from minutebook.daemon.plugins.grid.runtime.perception import EDGE, LOOK, Tile
from minutebook.memory.rulebook.inducer.english import listed, sentence, show, slug

CELLS = {
    "here": "the tile under the avatar",
    "ahead": "the tile ahead",
    "beyond": "the tile two cells ahead",
    "further": "the tile three cells ahead",
    "behind": "the tile behind",
    "left": "the tile on the left",
    "right": "the tile on the right",
}
TURNS = {1: "right", 2: "around", 3: "left"}
COMPARISONS = {"is": "is", "is-not": "is not", "at-least": "is at least", "at-most": "is at most"}
HELD = "stays where it is (whatever other rules allow)"
NEW_TILES = ("const", "match")
TILE_FORMS = ("cell", "entered")


def direction_words(direction: Any) -> str:
    if direction is None:
        return "unknown"
    return "-".join(
        filter(None, (("", "down", "up")[direction[0]], ("", "right", "left")[direction[1]]))
    )


def value_words(name: str) -> str:
    return "the avatar's own tile" if name == LOOK else f"`{name}`"


def verb_words(verb: Any) -> str:
    if verb == "move":
        return "a move"
    if not isinstance(verb, str):
        return f"action {show(verb)}"
    return f"a {verb.rstrip(chr(39))}" + (" of the other kind" if verb.endswith("'") else "")


class Wording:
    def __init__(self, ground: Tile) -> None:
        self._ground = ground

    def tile(self, tile: Tile) -> str:
        if tile == EDGE:
            return "off the edge"
        if tile is None:
            return "in no known direction"
        return f"open ground ({show(tile)})" if tile == self._ground else show(tile)

    def name(self, law: Law) -> str:
        """The gist, and the first tile or value that the law tests for."""
        subjects = [
            other[1] if term[0] != "part" else ["like", other[1]]
            for term, comparison, other in law.when
            if comparison == "is" and other[0] == "const" and root(term)[0] in TILE_FORMS
        ]
        subject = "ground" if subjects[:1] == [self._ground] else subjects[0] if subjects else ""
        return slug(self._gist(law), "" if subject is None else subject)

    def text(self, law: Law) -> str:
        verbs = [other[1] for term, _, other in law.when if term == ("verb",)]
        trigger = f"on {verb_words(verbs[0]) if verbs else 'any action'}"
        tests = self._tests([test for test in law.when if test[0] != ("verb",)])
        condition = f", if {listed(tests)}" if tests else ""
        return sentence(f"{trigger}{condition}: {listed(self._effect(*e) for e in law.then)}")

    def _gist(self, law: Law) -> str:
        effects = dict(law.then)
        target, term = law.then[0]
        cells = [new for key, new in law.then if key[0] == "cell"]
        values = [new for key, new in law.then if key[0] == "value" and key[1] != LOOK]
        if ("cell", "beyond") in effects:
            return "push"
        if target == ("place",):
            return "jump" if term != ("step", "ahead") else "collect" if values else "walk-onto"
        if cells and values:
            if any(
                other == ("const", self._ground)
                for one, _, other in law.when
                if one in effects and one[0] == "cell"
            ):
                return "put-down-on"
            spends = any(new[0] == "plus" and new[2] < 0 for new in values)
            return "pick-up" if cells == [("const", self._ground)] and not spends else "use"
        if term[0] in ("turn", "face"):
            return f"turn {TURNS[term[1]]}" if term[0] == "turn" else "face"
        return {
            "outcome": "win" if term == ("const", "won") else "lose",
            "value": f"change {target[-1]}",
            "unknown": f"unknown {target[-1]}",
            "cell": "change",
            "held": "held-back",
        }.get(target[0], f"switch {show(target[-1])} by")

    def _term(self, term: Term, like: Term = ()) -> str:
        """`like` is the term that a constant is compared with, or written to."""
        form, *arguments = term
        if form == "const":
            if like and like[0] in ("direction", "heading"):
                return direction_words(term[1])
            is_tile = like and like[0] in (*TILE_FORMS, "all", "beside")
            return self.tile(term[1]) if is_tile else show(term[1])
        if FORMS[form].nested:
            arguments[0] = self._term(arguments[0])
        elif form in ("cell", "step", "twin"):
            arguments[0] = CELLS[arguments[0]]
        elif form in ("value", "after", "plus"):
            arguments[0] = value_words(arguments[0])
        elif arguments:
            arguments[0] = TURNS[term[1]] if form == "turn" else f"tile {show(term[1])}"
        return FORMS[form].words.format(*arguments)

    def _tests(self, tests: list[Any]) -> list[str]:
        """Tests on channels of one tile are joined into a pattern, such as [4,*,2]."""
        phrases: dict[Any, str] = {}
        patterns: dict[Term, dict[int, str]] = {}
        for term, comparison, other in tests:
            channels = len(self._ground) if isinstance(self._ground, tuple) else 0
            if (
                term[0] == "part"
                and (comparison, other[0]) == ("is", "const")
                and term[2] < channels
            ):
                pattern = patterns.setdefault(term[1], dict.fromkeys(range(channels), "*"))
                pattern[term[2]] = show(other[1])
                phrases[term[1]] = f"{self._term(term[1])} is like [{','.join(pattern.values())}]"
            else:
                phrases[term, comparison, other] = self._test(term, comparison, other)
        return list(phrases.values())

    def _test(self, term: Term, comparison: str, other: Term) -> str:
        if term[0] == "moves" and not other[1]:
            return "the avatar stays where it is"
        if term[0] == "carried" and not other[1]:
            return "the avatar is not being carried"
        if term[0] in ("moves", "beside", "carried"):
            return self._term(term) if other[1] else f"it is not so that {self._term(term)}"
        if term[0] in ("count", "remaining") and other[1] == 0:
            amount = "no" if comparison == "is" else "some"
            return (
                f"{amount} tile {show(term[1])} is left{' afterwards' * (term[0] == 'remaining')}"
            )
        verb = COMPARISONS[comparison] + (" the same as" if other[0] != "const" else "")
        return f"{self._term(term)} {verb} {self._term(other, term)}"

    def _effect(self, target: Term, term: Term) -> str:
        if target in (("place",), ("held",)) or term[0] in ("turn", "face"):
            return f"the avatar {HELD if target == ('held',) else self._term(term)}"
        if term[0] == "plus":
            return (
                f"{value_words(term[1])} goes {'up' if term[2] > 0 else 'down'} by {abs(term[2])}"
            )
        if term[0] == "with":
            return f"channel {term[2]} of {self._term(target)} becomes {show(term[3])}"
        new = self._term(term, target) if term[0] in NEW_TILES else f"what {self._term(term)} was"
        subject = target[-1]
        match target[0]:
            case "outcome":
                return f"the episode is {term[1]}"
            case "unknown":
                part = "the grid" if subject == "grid" else value_words(subject)
                return f"what happens to {part} is unknown"
            case "all":
                return f"every tile {show(subject)}, anywhere, becomes {new}"
            case "beside":
                return f"any tile {show(subject)} next to the avatar becomes {new}"
        return f"{self._term(target)} becomes {new}"
