"""Statistical functions that take arrays and return named results."""
