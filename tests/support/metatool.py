"""MetaTool (Huang et al. 2024, MIT): 199 tools, and queries labelled with the tool they need."""

import csv
import gzip
import json
import random
from collections import defaultdict


def tools(data):
    return json.loads((data / "routing/metatool_tools.json").read_text("utf-8"))


def split(data, seed):
    """For each tool, 10 queries to train on and 5 others to test, as (query, tool) pairs.

    With no seed they are the first in the file.
    """
    queries = defaultdict(dict)
    with gzip.open(data / "routing/metatool_queries.csv.gz", "rt", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            queries[row["Tool"]][row["Query"]] = None
    train, test, generator = [], [], random.Random(seed)
    for tool in tools(data):
        distinct = list(queries[tool])
        if seed is not None:
            generator.shuffle(distinct)
        train += [(query, tool) for query in distinct[:10]]
        test += [(query, tool) for query in distinct[10:15]]
    return train, test
