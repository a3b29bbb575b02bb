"""The comparison of a study's matrix with that of Cheung, Chung, Hsu and Nachman.

published.csv has the AUCs and rejections of the tables in their appendix. Their maximum SIC has no
floor on the number of passing background jets, and is omitted.
"""

import math
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from showerproof.analysis.results.matrix import Cell, Matrix

__all__ = ["PaperComparison", "compare_with_paper", "describe_agreement", "read_published_matrix"]

_PAPER_FOLD_COUNT = 50
_PAPER_ROUNDING_STEP = 0.01
_AGREEMENT_MARGIN = 0.02


class PaperComparison(NamedTuple):
    """One cell, as measured in the study and as published in the paper."""

    measured: Cell
    paper: Cell

    @property
    def pull(self) -> float:
        """The difference divided by its error: both standard errors and the paper's rounding."""
        variance = (
            self.measured.error**2
            + self.paper.std**2 / _PAPER_FOLD_COUNT
            + _PAPER_ROUNDING_STEP**2 / 12
        )
        return (self.measured.mean - self.paper.mean) / math.sqrt(variance)


def read_published_matrix() -> Matrix:
    """Return the paper's cells, under the names of the `paper` preset."""
    return Matrix.read(Path(__file__).with_name("published.csv"))


def compare_with_paper(matrix: Matrix) -> dict[tuple[str, ...], PaperComparison]:
    """Return a comparison for each cell whose model, showers and metric are also in the paper."""
    paper_cells = {cell[:4]: cell for cell in read_published_matrix()}
    return {
        cell[:4]: PaperComparison(cell, paper_cells[cell[:4]])
        for cell in matrix
        if cell[:4] in paper_cells
    }


def describe_agreement(matrix: Matrix) -> list[str]:
    """Return a sentence on each model's AUCs, and one on each claim of the paper that they test."""
    comparisons = [c for c in compare_with_paper(matrix).values() if c.paper.metric == "auc"]
    if not comparisons:
        paper = read_published_matrix()
        models, showers = ", ".join(paper.models), ", ".join(paper.showers)
        return [f"No cell has the paper's names: {models} for the models, and {showers}."]
    measured, sentences = Matrix(c.measured for c in comparisons), []
    for model in measured.models:
        measured_auc, paper_auc = (
            fmean(c[index].mean for c in comparisons if c.paper.model == model) for index in (0, 1)
        )
        finding = "is below" if measured_auc < paper_auc else "is above"
        if abs(measured_auc - paper_auc) < _AGREEMENT_MARGIN:
            finding = f"agrees within {_AGREEMENT_MARGIN} with"
        sentences.append(
            f"The mean AUC of {model}, {measured_auc:.3f}, {finding} the paper's {paper_auc:.3f}."
        )
    for field, subject, superlative, select in (
        ("test", "test shower", "lowest", min),
        ("model", "model", "highest", max),
    ):
        names = dict.fromkeys(getattr(cell, field) for cell in measured)
        measured_name, paper_name = (
            select(
                (fmean(c[i].mean for c in comparisons if getattr(c.paper, field) == name), name)
                for name in names
            )[1]
            for i in (0, 1)
        )
        if len(names) > 1:
            ending = f"but in the paper it is {paper_name}"
            if measured_name == paper_name:
                ending = "as in the paper"
            sentences.append(
                f"The {subject} with the {superlative} mean AUC is {measured_name}, {ending}."
            )
    return sentences
