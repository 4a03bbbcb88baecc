"""Erases from memory as well as from the log: finds what to erase, and respects legal holds.

One erasure covers an agent's whole family. The search runs while the agent works, and the lock is
held only to catch up and to delete. Work in flight cannot write the text back, because an append
that quotes an erased event is refused. A prompt that held two subjects' text goes with either.

Text from a subject's record is not counted as theirs if another subject's recent record has it too,
or if general memory had it first. A skill router holds its training queries' embeddings, so it goes
with any subject that it was trained on. Erasing a rule also erases the code compiled from it.

Some text stays: the built-in policy's explanations in other subjects' episodes, which may quote a
rule, and the hashes of the keys of decisions that 0.1.0 made.
"""
