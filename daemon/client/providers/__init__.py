"""Records calls to providers as they pass: for a wrapped client, and for the proxy.

A decision's result is the reply's text, or `{"text", "tool_calls"}` if the model calls tools. Of
several choices it is the first. An error, an incomplete answer or a caller that hangs up ends the
decision as failed, and it is never rerun. A stream that is neither read nor closed leaves it open.

A rerun repeats a call only if it went to the address that the worker is configured with, and names
nothing that the provider stores, not even an input item's `id`.
"""
