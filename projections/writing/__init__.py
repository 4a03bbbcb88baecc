"""The two ways to append and fold: under the agent's lock, or optimistically in a shared commit."""
