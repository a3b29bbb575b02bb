"""Training algorithms and fitted models on arrays."""
