"""Sources of hard events: the built-in processes and LHE files."""
