"""Carrying general items from one agent to another, through the receiver's gates."""
