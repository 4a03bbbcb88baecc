"""Reading an agent's log and memory, as they are or were. Nothing here writes."""
