"""Screens, which are observations like `{"frame": rows, "level": n}`, and what is on them."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple
from zlib import crc32

COLOURS = 16
HIDDEN = 16
"""The colour of a cell that is to be disregarded."""

_RUN = re.compile(rb"(?s)(.)\1*")
_NONZERO = re.compile(rb"[^\0]+")
_FULL = bytes([0, *[255] * 255])

Block = tuple[int, int, int, int]
"""Top, bottom, left and right."""


class Box(NamedTuple):
    left: int
    top: int
    right: int
    """Just outside it, like `bottom`."""
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def area(self) -> int:
        return self.width * self.height

    def moved(self, x: int, y: int) -> "Box":
        return Box(self.left + x, self.top + y, self.right + x, self.bottom + y)

    def joined(self, other: "Box") -> "Box":
        return Box(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def gap(self, other: "Box") -> int:
        """How many cells lie between the two. Negative if they overlap."""
        return max(self[0] - other[2], other[0] - self[2], self[1] - other[3], other[1] - self[3])

    def holds(self, other: "Box") -> bool:
        return self.joined(other) == self


class Screen(NamedTuple):
    cells: bytes
    width: int

    @classmethod
    def of(cls, observation: Any) -> "Screen":
        rows = observation["frame"]
        return cls(b"".join(map(bytes, rows)), len(rows[0]))

    @property
    def height(self) -> int:
        return len(self.cells) // self.width

    @property
    def digest(self) -> int:
        return crc32(self.cells)

    def rows(self) -> list[bytes]:
        return [self.cells[at : at + self.width] for at in range(0, len(self.cells), self.width)]

    def cut(self, box: Box) -> bytes:
        """The box's cells, row by row. Empty if any lies off the screen."""
        (cells, stride), (left, top, right, bottom) = self, box
        if left < 0 or top < 0 or right > stride or bottom * stride > len(cells):
            return b""
        starts = range(top * stride, bottom * stride, stride)
        return b"".join([cells[at + left : at + right] for at in starts])

    def pasted(self, patches: Iterable[tuple[Box, bytes]]) -> "Screen":
        cells = bytearray(self.cells)
        for (left, top, right, _), patch in patches:
            at, width = top * self.width + left, right - left
            for start in range(0, len(patch), width):
                cells[at : at + width] = patch[start : start + width]
                at += self.width
        return Screen(bytes(cells), self.width)


class Thing(NamedTuple):
    """Cells of one colour that touch along their sides."""

    colour: int
    shape: int
    """A checksum of its colour and outline, wherever it stands."""
    box: Box
    size: int
    spot: int
    """A cell of it near its middle, as `y * width + x`."""


def is_screen(observation: Any) -> bool:
    if not (isinstance(observation, dict) and observation.keys() == {"frame", "level"}):
        return False
    rows = observation["frame"]
    try:
        regular = all(type(row) is list and len(row) == len(rows[0]) for row in rows)
        counted = type(observation["level"]) is int
        return regular and counted and max(Screen.of(observation).cells) < COLOURS
    except (TypeError, ValueError, LookupError):
        return False


def things(screen: Screen) -> list[Thing]:
    """In reading order."""
    groups: list[list[Block]] = []
    parents: list[int] = []
    row_above = b""
    owners_above: list[int] = []
    bottom = 0
    for row, repeats in groupby(screen.rows()):
        top, bottom = bottom, bottom + len(list(repeats))
        owners = []
        for start, end, touched in _links(row_above, row):
            mine = -1
            for index in touched:
                other = owners_above[index]
                while parents[other] != other:
                    other = parents[other]
                if mine in (-1, other):
                    mine = other
                else:
                    mine, other = min(mine, other), max(mine, other)
                    groups[mine] += groups[other]
                    groups[other], parents[other] = [], mine
            if mine < 0:
                mine = len(groups)
                groups.append([])
                parents.append(mine)
            groups[mine].append((top, bottom, start, end))
            owners.append(mine)
        row_above, owners_above = row, owners
    cells, stride = screen
    return [
        _thing(tuple(blocks), colour, stride)
        for blocks in groups
        if blocks and (colour := cells[blocks[0][0] * stride + blocks[0][2]]) != HIDDEN
    ]


def spots(screen: Screen) -> list[int]:
    """A place on each thing, the smallest first."""
    return [thing.spot for thing in sorted(things(screen), key=lambda thing: thing.size)]


def changes(before: Screen, after: Screen) -> list[Box]:
    """Boxes around the patches in which two screens of one size differ."""
    stride, length = before.width, len(before.cells)
    flips = (int.from_bytes(before.cells) ^ int.from_bytes(after.cells)).to_bytes(length)
    boxes = []
    for run in _NONZERO.finditer(flips):
        start, end = run.span()
        for y in range(start // stride, (end - 1) // stride + 1):
            boxes.append(Box(max(start - y * stride, 0), y, min(end - y * stride, stride), y + 1))
    return merged(boxes)


def bitmask(cells: int, length: int) -> int:
    """For cells as one large number: all the bits of each cell that is not zero."""
    return int.from_bytes(cells.to_bytes(length).translate(_FULL))


def merged(boxes: Iterable[Box], reach: int = 0) -> list[Box]:
    """Join boxes until no two have `reach` cells or fewer between them."""
    apart: list[Box] = []
    for box in boxes:
        while near := [other for other in apart if box.gap(other) <= reach]:
            for other in near:
                apart.remove(other)
                box = box.joined(other)
        apart.append(box)
    return apart


@lru_cache(maxsize=1 << 14)
def _links(above: bytes, row: bytes) -> list[tuple[int, int, list[int]]]:
    """Each run of one colour in a row, and which of that colour it touches in the row above."""
    uppers = [(*run.span(), run[1]) for run in _RUN.finditer(above)]
    return [
        (
            start,
            end,
            [n for n, u in enumerate(uppers) if u[2] == run[1] and u[0] < end and u[1] > start],
        )
        for run in _RUN.finditer(row)
        for start, end in [run.span()]
    ]


@lru_cache(maxsize=1 << 13)
def _thing(blocks: tuple[Block, ...], colour: int, stride: int) -> Thing:
    """Most things stay where they are from one screen to the next."""
    runs = sorted((y, start, end) for top, bottom, start, end in blocks for y in range(top, bottom))
    rows, starts, ends = zip(*runs, strict=True)
    left, top = min(starts), rows[0]
    outline = [(y - top, start - left, end - left) for y, start, end in runs]
    shape = crc32(repr(outline).encode(), colour)
    y, start, end = runs[len(runs) // 2]
    box = Box(left, top, max(ends), rows[-1] + 1)
    return Thing(colour, shape, box, sum(ends) - sum(starts), y * stride + (start + end) // 2)
