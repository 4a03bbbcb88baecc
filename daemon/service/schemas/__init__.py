"""The schema bank: configuring it, searching it, and recording how its advice fared."""
