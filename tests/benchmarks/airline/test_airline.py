"""The airline job, on a sample of its conversations."""

from tests.benchmarks.airline import job, recording
from tests.benchmarks.support.lab import Lab


def test_a_sample_is_recorded_replayed_rolled_back_and_verified(data, services, tmp_path):
    conversations = recording.read(data)
    refused = next(each for each in conversations if "'Error: " in str(each))
    transferred = next(each for each in conversations if each[-1]["role"] == "tool")
    steps = job.run(Lab(services, tmp_path), [refused, transferred])
    outcomes = [step.outcome for step in steps]
    assert outcomes[1:4] == ["14 identical", "14 diverged", "14 identical"]
