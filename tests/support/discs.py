"""A puzzle whose rules are simple, and whose win lies too far off for a blind search."""

from itertools import permutations

PEGS = "left", "middle", "right"


class Discs:
    """Towers of Hanoi: two discs on three pegs, and then ten on four, which take 49 moves."""

    horizon = 60

    def __init__(self):
        self._levels = iter([(2, PEGS)])

    def actions(self):
        return [">".join(pair) for pair in permutations(self._pegs, 2)]

    def reset(self, seed):
        self._size, names = next(self._levels, (10, (*PEGS, "spare")))
        self._pegs = {name: [] for name in names} | {"left": list(range(self._size, 0, -1))}
        return self._pegs

    def step(self, action):
        source, target = (self._pegs[name] for name in action.split(">"))
        if source and not (target and target[-1] < source[-1]):
            target.append(source.pop())
        return self._pegs, "won" if len(self._pegs["right"]) == self._size else "playing"
