"""Statistics, result tables, figures, reports and the leading-log theory."""
