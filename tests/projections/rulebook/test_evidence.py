"""What counts as evidence."""

from minutebook.projections.rulebook import evidence
from tests.support.corridor import LEFT, RIGHT


def cells(pupil, last=None):
    """Each admitted episode, as the cells that it passes through."""
    with pupil.reading() as memory:
        within = evidence.admitted(memory.log, memory.log.size())
        within = within if last is None else evidence.latest(memory.log, within, last)
        episodes = evidence.read(memory.log, within).episodes
    return [[e.start["at"], *(t.after["at"] for t in e.transitions)] for e in episodes]


def test_a_frozen_run_is_no_evidence(pupil):
    pupil.walks(0, [RIGHT])
    pupil.walks(1, [RIGHT], learning=False)
    pupil.walks(2, [RIGHT, LEFT])
    assert cells(pupil) == [[0, 1], [2, 3, 2]]


def test_a_quarantined_observation_is_neither_a_result_nor_a_start(cli, pupil, name):
    positions = pupil.walks(0, [RIGHT] * 4)
    cli("quarantine", name, positions[1], "--reason", "A bad sensor.")
    assert cells(pupil) == [[0, 1], [3, 4]]
    cli("quarantine", name, positions[1], "--release", "--reason", "It was right.")
    assert cells(pupil) == [[0, 1, 2, 3, 4]]


def test_an_epoch_sets_all_earlier_evidence_aside(cli, pupil, name):
    pupil.walks()
    cli("epoch", name, "--reason", "The world has changed.")
    assert cells(pupil) == []
    pupil.walks(3, [LEFT])
    assert cells(pupil) == [[3, 2]]


def test_a_window_cuts_between_episodes(pupil):
    for start in range(3):
        pupil.walks(start, [RIGHT, LEFT])
    assert cells(pupil, last=3) == [[1, 2, 1], [2, 3, 2]]
    assert len(cells(pupil, last=6)) == 3


def test_frames_share_their_unchanged_rows_but_not_rows_that_are_merely_equal(pupil):
    frames = [[[0, 1], [2, 3]], [[0, 1], [2, 3.0]], [[False, 1], [2, 3.0]]]
    pupil.walks(frames[0], [RIGHT, RIGHT], cells=frames[1:])
    [read] = cells(pupil)
    assert repr(read) == repr(frames)
    assert read[0][0] is read[1][0]


def test_batches_hold_whole_episodes_and_leave_no_short_remainder(pupil):
    for steps in (1, 2, 3, 2, 1):
        pupil.walks(0, [RIGHT] * steps)
    with pupil.reading() as memory:
        within = evidence.admitted(memory.log, memory.log.size())
        batches = list(evidence.batches(memory.log, within, size=2))
    assert [[len(e.transitions) for e in batch.episodes] for batch in batches] == [
        [1, 2],
        [3],
        [2, 1],
    ]


def test_only_admitted_steps_can_be_cited(cli, pupil, name):
    kept, hidden = pupil.walks(0, [RIGHT, RIGHT])
    (frozen,) = pupil.walks(1, [RIGHT], learning=False)
    cli("quarantine", name, hidden, "--reason", "A bad sensor.")
    with pupil.reading() as memory:
        assert evidence.among(memory.log, [-1, 1, kept, hidden, frozen, 10**30]) == {kept}
