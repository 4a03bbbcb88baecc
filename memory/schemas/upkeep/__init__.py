"""How the bank learns: what each mechanism picks, how a model drafts it, and the gates."""
