"""The rerun gate on proposals of known worth: `python -m tests.benchmarks.proposals [SEED]`."""

import sys
from collections import Counter
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.proposals import judging, world
from tests.benchmarks.support.lab import Lab
from tests.support.scripted_model import ScriptedModel
from tests.support.services import backing_services, scratch_database

PROPOSALS, PER_AGENT = 240, 12


def main(seed="0"):
    proposals, outcomes, calls = iter(world.proposals(PROPOSALS, int(seed))), [], 0
    with (
        TemporaryDirectory() as folder,
        backing_services(Path(folder)) as services,
        scratch_database(services.database_url) as url,
        ScriptedModel() as model,
        Lab(services, Path(folder)).session(url) as session,
    ):
        while batch := list(islice(proposals, PER_AGENT)):
            judged, made = judging.judge(session, model, batch)
            outcomes, calls = outcomes + judged, calls + made
            print(f"{len(outcomes)} of {PROPOSALS}", file=sys.stderr)
    print("| Proposal | Count | Adopted | Waiting | Rejected | Adopted by 0.1.0's rule |")
    print("|---|---|---|---|---|---|")
    for worth in (world.GOOD, world.MARGINAL, world.HARMFUL, world.UNCHECKABLE):
        own = [outcome for outcome in outcomes if outcome.worth == worth]
        states = Counter(outcome.state for outcome in own)
        counts = [len(own), states["adopted"], states["waiting"], states["rejected"]]
        counts.append(sum(outcome.old_rule_adopts for outcome in own))
        print(f"| {worth} | {' | '.join(map(str, counts))} |")
    print(f"\nModel calls for each proposal: {calls / len(outcomes):.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
