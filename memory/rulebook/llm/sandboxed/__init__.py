"""Code that runs in the sandbox on a proposer's behalf. It imports nothing else of ours."""
