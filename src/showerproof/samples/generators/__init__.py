"""The generators that shower and hadronise hard events."""
