"""Searching memory. The skill router and the schema bank search in their own packages."""
