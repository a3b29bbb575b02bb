"""The kinds of tagger, each with its settings."""
