"""Solving streams of problems with the schema bank, and reporting the results.

To resume, run the same command: problems already solved in that arm are reported from the log.
`backward_transfer` is the mean, over tasks, of the last accuracy less the first, and `forgetting`
is the mean fall from the best accuracy to the last. With `--probes` they compare the same problems
when first met and at the end, which favours `rag`, since it has stored them.
"""
