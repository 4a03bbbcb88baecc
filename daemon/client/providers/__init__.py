"""Records calls to providers as they pass: for a wrapped client, and for the proxy."""
