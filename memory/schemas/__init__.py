"""Schemas: a small bank of verified strategies, found by the features of a problem.

`solve --memory` picks an arm: `none`, `static` (one fixed schema), `rag` (the 3 nearest solved
problems), `reflexion` (the 3 nearest reflections), `passive` (the bank, without upkeep) or `ism`.
The last two share an agent's bank, so give each its own agent. No model is shown a gold answer.

A domain is TOML (see features/mathematics.toml). Its verifier is `math`, `exact`, or `none`, under
which every update waits for approval. Its tables `[tuning]` and `[weights]` set the constants in
`tuning`. So does `solve --set`, and `solve --without` switches off one of these mechanisms:

    audit         Finds the schemas whose accuracy is above or below the bank's
    correct       Rewrites a weak schema. It needs the audit.
    reinforce     Adds heuristics from new successes to a strong one. It needs the audit.
    promote       Raises high success rates, and lowers low ones
    merge         Joins two similar schemas of one operator. It needs an embedder.
    antipattern   Adds mistakes from new failures
    prune         Drops unused and failing schemas, but never an operator's last
    evolve        Writes a new schema after repeated failures of one operator

The gates verify each cited answer again, and have the built-in solver redo problems with the new
text. So advice that misleads the solver fails, and advice that is merely useless passes. An update
that cites only the feedback of one or two subjects, and no reviewer's, waits for a person.

A handler searches with `d.recall(text, by="bank")`. `report_answer` or feedback then grades the
best hit of its first search. To add a schema by hand, use `remember --kind schema`, and start its
text with `Operator: NAME`.
"""
