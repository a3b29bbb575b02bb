"""Jet physics on arrays: clustering, selection, observables and images."""
