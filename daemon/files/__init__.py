"""Reading the files that users bring.

Rows come as JSON Lines, a JSON array or CSV, plain or gzipped. The content says which, not the
name. No encoding is guessed. Commands that add rows check them all first, in a temporary file under
`TMPDIR`, so that a bad row leaves nothing half done.

A transition has `before`, `action` and `after`, and optionally `episode` and `outcome`. A row that
the agent already holds is not added again, so overlapping exports are safe. In CSV, the column
`before.card.limit` is a field inside `card`, and `action.amount` is an argument. Numbers and dates
may be written in local styles, such as `1.234,5` or `31/01/2026`, if the column or the file shows
how to read them. A cell that stays ambiguous is refused, with its line.
"""
