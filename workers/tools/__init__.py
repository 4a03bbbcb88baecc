"""Follows an agent's tool calls, and answers for those that it has not made.

An agent has one rulebook, so one that has played a world learns none of its tools. A call in a
logged conversation is evidence only once a later request holds its result, and transient failures
are left out. A simulated exception has its class and message, and no other attribute.
"""
