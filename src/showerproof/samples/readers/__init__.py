"""Readers of users' files, one module per format."""
