"""A table of formatted text, and its LaTeX form."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, Self

__all__ = ["Table", "TableCell", "format_latex"]

_MAX_DATA_COLUMNS = 4
"""More columns than this would not fit on a printed page, and continue in a further block."""

_LATEX_REPLACEMENTS = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "±": r"$\pm$", "\N{MINUS SIGN}": "$-$", "\n": " "}
    | {"\N{GREEK SMALL LETTER SIGMA}": r"$\sigma$", "“": "``", "”": "''"}
)


class TableCell(NamedTuple):
    """A value, and details in smaller type below it."""

    text: str
    details: Sequence[str] = ()
    style: str = ""
    """The CSS class."""


class Table(NamedTuple):
    """Rows that each start with `label_count` labels."""

    name: str
    caption: str
    header: Sequence[str]
    label_count: int
    rows: Sequence[Sequence[str | TableCell]]
    data_file: str = ""
    """The CSV file with its numbers."""

    def split_columns(self) -> Iterator[Self]:
        """Yield blocks of columns, each with the labels."""
        count = self.label_count
        for start in range(count, len(self.header), _MAX_DATA_COLUMNS):
            stop = start + _MAX_DATA_COLUMNS
            yield self._replace(
                header=[*self.header[:count], *self.header[start:stop]],
                rows=[[*row[:count], *row[start:stop]] for row in self.rows],
            )

    def group_rows(self) -> Iterator[tuple[str, list[list[TableCell]]]]:
        """Yield groups of rows. All labels but the last move to the title of a group."""
        count = self.label_count - 1
        for labels, rows in groupby(self.rows, key=lambda row: row[:count]):
            cells = [
                [TableCell(c) if isinstance(c, str) else c for c in row[count:]] for row in rows
            ]
            yield ", ".join(map(str, labels)), cells


def format_latex(table: Table) -> str:
    """Return a `tabular` environment for booktabs for each block of columns."""

    def format_cell(cell: TableCell) -> str:
        text, *details = (
            line.translate(_LATEX_REPLACEMENTS) for line in (cell.text, *cell.details)
        )
        if not details:
            return text
        lines = r"\\".join([text, *(rf"{{\footnotesize {line}}}" for line in details)])
        return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{lines}\end{{tabular}}"

    def format_row(cells: Sequence[TableCell]) -> str:
        return " & ".join(map(format_cell, cells)) + r" \\"

    lines = [f"% {table.caption.translate(_LATEX_REPLACEMENTS)}"]
    for block in table.split_columns():
        header = block.header[block.label_count - 1 :]
        lines += [rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}", r"\toprule"]
        lines.append(format_row([TableCell(title) for title in header]))
        for title, rows in block.group_rows():
            text = format_cell(TableCell(title))
            title_row = rf"\multicolumn{{{len(header)}}}{{l}}{{\textbf{{{text}}}}} \\"
            lines += [r"\midrule", *[title_row] * bool(title), *map(format_row, rows)]
        lines += [r"\bottomrule", r"\end{tabular}", ""]
    return "\n".join(lines)
