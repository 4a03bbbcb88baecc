"""An agent acting in an environment. Start with `loop`."""
