"""Figures, tables and HTML pages. This package computes no statistics."""
