"""From events to projected rows: the pure fold, its writes as SQL, and rebuilding."""
