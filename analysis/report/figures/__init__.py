"""Plot functions, each of which takes numerical results and returns a matplotlib Figure."""
