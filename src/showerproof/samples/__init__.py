"""Event generators, file readers and the event file format."""
