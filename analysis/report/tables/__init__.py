"""The tables of a report, each of which can be rendered as HTML and as LaTeX."""
