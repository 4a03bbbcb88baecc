"""Search over an agent's items at any version, by their words and by their meaning.

The index is a cache outside the fold. It follows `spans`, so whoever adds a version need not know
of it. It is written under the agent's lock, which is what keeps erased content from coming back.
It is not trusted: each hit is checked against its item, and `checking` compares it with the log.

`indexer` writes it. A search starts in `searching`, which hands `ranking` either the `catalogs`
that the process keeps or a `shortlist` from Postgres.
"""
