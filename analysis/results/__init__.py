"""The result tables of a study, and their files."""
