"""Taggers: arrays in, scores out."""
