"""How the installation is doing: `doctor`'s checks, and the metrics that alerts watch."""
