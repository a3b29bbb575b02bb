"""The answer in words: the size of a model's shifts, their cause, and what goes in a fit."""

import math
from collections.abc import Sequence

from showerproof.analysis.results.assessment import Assessment
from showerproof.analysis.results.index import StudyDescription
from showerproof.analysis.results.rows import (
    ComparisonRow,
    CutRow,
    format_explained_fraction,
    format_shift,
    is_inclusive,
)
from showerproof.analysis.statistics.formatting import format_percentage
from showerproof.analysis.statistics.margins import describe_jets_needed
from showerproof.analysis.statistics.settings import NOISE, TOTAL
from showerproof.analysis.statistics.stability import Stability
from showerproof.analysis.statistics.verdict import Verdict
from showerproof.jets.settings import FLAVOUR
from showerproof.samples.labels import LABELS, Label

__all__ = ["describe_shifts"]


def describe_shifts(
    verdict: Verdict,
    stability: Stability[ComparisonRow],
    assessment: Assessment,
    study: StudyDescription,
    jets_per_class: int,
) -> Verdict:
    """Return `verdict` with the stability, and with sentences on the most significant shift."""
    cuts = [cut for cut in assessment.cuts if cut.model == verdict.model]
    main_cut = next(cut for cut in cuts if cut.is_main)
    # The main cut is described, unless the verdict depends only on another.
    leading = max(stability.ranking, key=lambda row: row.threshold == main_cut.threshold)
    cut = next(c for c in (main_cut, *cuts) if c.threshold == leading.threshold)
    rows = [
        row for row in assessment.comparisons if row.model == verdict.model and is_inclusive(row)
    ]
    sentences = _describe_comparison(leading, rows, cut, study)
    if stability.verdict == "too few jets":
        sentences.append(describe_jets_needed(stability.jets_needed, jets_per_class))
    elif stability.verdict == "stable":
        sentences.append(_describe_limits(rows, study))
    return verdict._replace(
        stability=stability.verdict,
        stability_jets_needed=stability.jets_needed,
        stability_reason=" ".join(sentences),
        cause=_describe_cause(leading, assessment, study) if cut is main_cut else "",
        fit_summary=_describe_total(cut, assessment, study),
    )


def _describe_comparison(
    leading: ComparisonRow, rows: Sequence[ComparisonRow], cut: CutRow, study: StudyDescription
) -> list[str]:
    related = {
        (row.label, row.quantity): row
        for row in rows
        if (row.test, row.threshold) == (leading.test, leading.threshold)
    }
    other = related[next(label for label in LABELS if label != leading.label), "tagging"]
    is_nominal = leading.baseline == study.shifts.nominal
    baseline = "" if is_nominal else f", compared with {leading.baseline}"
    first, second = (_describe_change(row, study) for row in (leading, other))
    condition = f"{cut.title} {study.class_nouns['signal']} efficiency on {study.shifts.nominal}"
    sentences = [f"At {condition}, {leading.test} passes {first} and {second}{baseline}."]
    selection, total = (related[leading.label, quantity] for quantity in ("selection", "yield"))
    if math.isfinite(total.shift):
        shift, interval = format_shift(total)
        sentences.append(
            f"It selects {_describe_change(selection, study)} before the cut, so their yield moves "
            f"by {shift} ({interval})."
        )
    return sentences


def _describe_change(row: ComparisonRow, study: StudyDescription) -> str:
    name = study.class_nouns[row.label]
    if math.isnan(row.shift):
        return f"an unmeasured fraction of the {name} jets (none passes in {row.baseline})"
    size, interval = format_shift(row)
    if size in ("+0%", "+0.0%"):
        return f"about as many {name} jets ({interval})"
    return f"{size[1:]} {'fewer' if row.shift < 0 else 'more'} {name} jets ({interval})"


def _describe_limits(rows: Sequence[ComparisonRow], study: StudyDescription) -> str:
    limits = (
        format_percentage(
            max(max(-r.low, r.high) for r in rows if r[1:3] == (c, "tagging")), precision=0
        )
        + f" for {study.class_nouns[c]}"
        for c in LABELS
    )
    return f"At no cut does any shower change the efficiency by more than {' or '.join(limits)}."


def _describe_cause(leading: ComparisonRow, assessment: Assessment, study: StudyDescription) -> str:
    causes = [
        row
        for row in assessment.causes
        if row[:3] == (leading.model, leading.test, leading.label) and math.isfinite(row.low)
    ]
    if not causes:
        return ""
    best = max(causes, key=lambda row: row.low)
    subject = f"{study.class_nouns[leading.label]} shift"
    if leading.baseline != study.shifts.nominal:
        subject += f" from {study.shifts.nominal}"
    sentence = f"No single observable explains a significant part of the {subject}."
    if best.low > 0:
        fraction = format_explained_fraction(best)
        action = f"Reweighting {leading.test} in {best.observable}"
        sentence = f"{action} removes {fraction} of the {subject}."
    for row in causes:
        if row.observable == FLAVOUR and (row is not best or best.low <= 0):
            sentence += f" The flavour mixture accounts for {format_explained_fraction(row)}."
    return sentence


def _describe_total(cut: CutRow, assessment: Assessment, study: StudyDescription) -> str:
    rows = {
        (row.label, row.quantity, row.source): row
        for row in assessment.uncertainties
        if (row.model, row.threshold) == (cut.model, cut.threshold) and is_inclusive(row)
    }

    def describe_class(label: Label, quantity: str) -> str:
        total, noise = rows[label, quantity, TOTAL], rows[label, quantity, NOISE]
        sources = [row for key, row in rows.items() if key[:2] == (label, quantity) and row.test]
        largest = max(sources, key=lambda row: row.uncertainty)
        noise_text = format_percentage(noise.uncertainty)
        detail = "too few jets pass to tell it from noise"
        if math.isfinite(noise.uncertainty):
            detail = (
                f"mainly from {largest.test}; noise alone gives {noise_text}"
                if total.is_significant
                else f"compatible with the noise of {noise_text}"
            )
        return f"{format_percentage(total.uncertainty)} for {study.class_nouns[label]} ({detail})"

    for quantity, subject in ("yield", "yield"), ("tagging", "efficiency"):
        totals = [rows.get((label, quantity, TOTAL)) for label in LABELS]
        if parts := [describe_class(r.label, quantity) for r in totals if r and r.uncertainty >= 0]:
            return f"The total uncertainty of the {subject} is {' and '.join(parts)}."
    return ""
