"""What all kinds of learning share: feedback, counterexamples, and proposals under review."""
