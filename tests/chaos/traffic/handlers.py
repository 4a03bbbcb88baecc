"""The module for `worker --handlers`."""

import minutebook
from tests.chaos.traffic.desk import DESK, staffed

staffed(minutebook.connect().agent(DESK))
