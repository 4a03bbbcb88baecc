"""The support desk that `minutebook demo` runs: a simulated shop, its tickets and a handler."""
