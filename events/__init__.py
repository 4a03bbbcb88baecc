"""The append-only log: event types, their encoding, proofs and erasure.

An event has an envelope and a body. The envelope is kept for ever, and its `facts` hold only
numbers, positions, hashes and fixed words. Folds read nothing else, so a rebuild works after an
erasure. The body holds the text. An event inherits the subjects of its `sources`, the events whose
text it holds, and cannot be appended once one of those is erased.

An agent's positions count from 1 and commit in order, so a reader that tails the log misses
nothing. Postgres's clock stamps each event. A stamp that is in the future, or out of line with its
neighbours, is ignored when events are chosen by time, so that nothing is erased early.
"""
