"""A puzzle whose rules are simple, and whose win lies too far off for a blind search."""

DISCS = 9


class Discs:
    """Towers of Hanoi. A world for `py:tests.support.discs:Discs`."""

    horizon = 700
    actions = tuple(f"{one}{other}" for one in "abc" for other in "abc" if one != other)

    def __init__(self):
        self._sizes = iter([2, DISCS])

    def reset(self, seed):
        self._size = next(self._sizes, DISCS)
        self._pegs = {"a": list(range(self._size, 0, -1)), "b": [], "c": []}
        return self._pegs

    def step(self, action):
        source, target = (self._pegs[name] for name in action)
        if source and not (target and target[-1] < source[-1]):
            target.append(source.pop())
        return self._pegs, "won" if len(self._pegs["c"]) == self._size else "playing"
