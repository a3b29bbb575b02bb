"""The comparisons as correctionlib corrections, pyhf modifiers and Combine's lnN lines."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from showerproof.analysis.results.assessment import Assessment
from showerproof.analysis.results.index import StudyDescription
from showerproof.analysis.results.rows import ComparisonRow, CutRow, is_inclusive
from showerproof.analysis.results.tables import CORRECTION_FILE, DATACARD_FILE, MODIFIER_FILE
from showerproof.samples.labels import LABELS, Label

__all__ = ["write_exports"]

K = TypeVar("K")

_FORMAT = 1
_DATACARD_HEADER = f"""\
# lnN lines for Combine, from showerproof (format {_FORMAT}). Copy the block of your model and cut.
# The columns are signal and background: repeat each value for every process of that class.
# A value is the ratio of the varied to the nominal rate, so one below 1 lowers the rate.
# Each source is one nuisance parameter. Its statistical errors are separate, uncorrelated ones.
# A single comparison, which is commented out, can replace its source. Do not add it to that.
"""


class _Nuisance(NamedTuple):
    """A parameter, and the factor on each class's rate at one standard deviation."""

    name: str
    factors: Mapping[Label, float]


class _Block(NamedTuple):
    """The nuisance parameters of one model at one cut."""

    cut: CutRow
    quantity: str
    sources: list[_Nuisance]
    statistical: list[_Nuisance]
    comparisons: dict[str, _Nuisance]
    """By shower."""


def write_exports(assessment: Assessment, study: StudyDescription, directory: Path) -> None:
    """Write the three files for fits to `directory`."""
    rows = _group_rows(
        assessment.comparisons, lambda row: (row.model, row.working_point, row.threshold)
    )
    names = _create_parameter_names(study)
    blocks = [_build_block(cut, rows.get(cut[:3], []), study, names) for cut in assessment.cuts]
    corrections = _build_correction_set(assessment.comparisons, study)
    modifiers = {"format": _FORMAT, "cuts": list(map(_format_modifiers, blocks))}
    (directory / CORRECTION_FILE).write_text(json.dumps(corrections, allow_nan=False))
    (directory / MODIFIER_FILE).write_text(json.dumps(modifiers, indent=1, allow_nan=False))
    text = "\n".join([_DATACARD_HEADER, *map(_format_datacard_block, blocks)])
    (directory / DATACARD_FILE).write_text(text, encoding="utf-8")


def _group_rows(
    rows: Iterable[ComparisonRow], get_key: Callable[[ComparisonRow], K]
) -> dict[K, list[ComparisonRow]]:
    groups = defaultdict(list)
    for row in rows:
        groups[get_key(row)].append(row)
    return dict(groups)


def _create_parameter_names(study: StudyDescription) -> dict[tuple[str, str], str]:
    """Return distinct identifiers by source and shower, with no shower for the source itself."""
    names: dict[tuple[str, str], str] = {}
    for test, _, source in study.shifts.comparisons:
        for key in [(source, ""), (source, test)] if source else []:
            name = re.sub(r"\W", "_", "_".join(filter(None, ["showerproof", *key])), flags=re.ASCII)
            names.setdefault(key, f"{name}_{len(names)}" if name in names.values() else name)
    return names


def _build_block(
    cut: CutRow,
    rows: Sequence[ComparisonRow],
    study: StudyDescription,
    names: Mapping[tuple[str, str], str],
) -> _Block:
    rows = [row for row in rows if row.source and is_inclusive(row)]
    has_yields = all(math.isfinite(row.shift) for row in rows if row.quantity == "selection")
    block = _Block(cut, "yield" if has_yields else "tagging", [], [], {})
    rows = [row for row in rows if row.quantity == block.quantity]
    margins = study.verdict.shift_margins
    for source, members in _group_rows(rows, lambda row: row.source).items():
        # A class whose factor is undefined in some comparison has no envelope.
        undefined_labels = {row.label for row in members if not row.shift > -1}
        by_shower = _group_rows(
            [r for r in members if r.label not in undefined_labels], lambda row: row.test
        )
        for test, pair in by_shower.items():
            block.comparisons[test] = _Nuisance(
                names[source, test], {r.label: 1 + r.shift for r in pair}
            )
        # The largest comparison fixes the relative sign of the two classes' envelopes.
        leading = max(
            by_shower.values(),
            key=lambda pair: sum((r.shift / margins[r.label]) ** 2 for r in pair),
            default=[],
        )
        factors = {}
        for row in leading:
            largest = max((r for r in members if r.label == row.label), key=lambda r: abs(r.shift))
            factors[row.label] = (1 + largest.shift) ** (-1 if largest.shift * row.shift < 0 else 1)
            if math.isfinite(largest.relative_error):
                name = f"{names[source, '']}_stat_{row.label}"
                block.statistical.append(
                    _Nuisance(name, {row.label: math.exp(largest.relative_error)})
                )
        block.sources.append(_Nuisance(names[source, ""], factors))
    return block


def _format_modifiers(block: _Block) -> dict[str, Any]:
    def convert_nuisances(nuisances: Sequence[_Nuisance]) -> dict[Label, list[Any]]:
        return {
            label: [
                {
                    "name": name,
                    "type": "normsys",
                    "data": {"hi": factors[label], "lo": 1 / factors[label]},
                }
                for name, factors in nuisances
                if label in factors
            ]
            for label in LABELS
        }

    return {
        "model": block.cut.model,
        "working_point": block.cut.working_point,
        "threshold": block.cut.threshold,
        "quantity": block.quantity,
        "sources": convert_nuisances(block.sources),
        "statistical": convert_nuisances(block.statistical),
        "comparisons": {test: convert_nuisances([n]) for test, n in block.comparisons.items()},
        "unmeasured": _list_unmeasured(block),
    }


def _list_unmeasured(block: _Block) -> list[str]:
    return [f"{n.name} for {c}" for n in block.sources for c in LABELS if c not in n.factors]


def _format_datacard_block(block: _Block) -> str:
    def format_line(name: str, factors: Mapping[Label, float]) -> str:
        columns = (f"{factors[label]:.4g}" if label in factors else "-" for label in LABELS)
        return f"{name:<44} lnN " + " ".join(f"{column:>8}" for column in columns)

    cut = block.cut
    lines = [
        f"# {cut.model} at {cut.title}, score >= {cut.threshold:.6g}: {block.quantity}",
        *(f"# NOT MEASURED, as too few jets pass: {name}" for name in _list_unmeasured(block)),
        *(format_line(*nuisance) for nuisance in (*block.sources, *block.statistical)),
        *(format_line(f"# {name}", factors) for name, factors in block.comparisons.values()),
    ]
    return "".join(f"{line}\n" for line in lines)


def _build_correction_set(rows: Sequence[ComparisonRow], study: StudyDescription) -> dict[str, Any]:
    """Return the corrections `MODEL` for all jets and `MODEL/pt` in bins, in schema version 2."""
    corrections = []
    for (model, has_bins), members in _group_rows(
        rows, lambda r: (r.model, not is_inclusive(r))
    ).items():
        get_cut = (
            (lambda r: repr(float(r.threshold)))
            if study.shifts.score_thresholds[model]
            else (lambda r: f"{r.working_point:g}")
        )
        levels: dict[str, Callable[[ComparisonRow], str]] = {
            "shower": lambda row: row.test,
            "class": lambda row: row.label,
            "quantity": lambda row: row.quantity,
            "cut": get_cut,
        }
        inputs = [{"name": name, "type": "string"} for name in (*levels, "variation")]
        corrections.append(
            {
                "name": f"{model}/pt" if has_bins else model,
                "description": "The ratio of a quantity in a shower to that in its baseline.",
                "version": _FORMAT,
                "inputs": inputs + [{"name": "pt", "type": "real"}] * has_bins,
                "output": {"name": "factor", "type": "real"},
                "data": _build_node(members, list(levels.items())),
            }
        )
    description = f"Comparisons of simulations from showerproof, format {_FORMAT}."
    return {"schema_version": 2, "description": description, "corrections": corrections}


def _build_node(
    rows: Sequence[ComparisonRow], levels: Sequence[tuple[str, Callable[[ComparisonRow], str]]]
) -> dict[str, Any]:
    if levels:
        (name, get_key), *other_levels = levels
        groups = _group_rows(rows, get_key)
        return _build_category(name, {k: _build_node(v, other_levels) for k, v in groups.items()})
    factors = [
        {
            variation: factor
            for variation, sign in (("central", 0), ("stat_up", 1), ("stat_down", -1))
            if math.isfinite(
                factor := (1 + row.shift) * (math.exp(sign * row.relative_error) if sign else 1)
            )
        }
        for row in rows
    ]
    # An unmeasured factor has no entry, so that its evaluation raises an error.
    nodes = [_build_category("variation", values) for values in factors]
    if is_inclusive(rows[0]):
        return nodes[0]
    edges = [rows[0].pt_low, *(row.pt_high for row in rows)]
    return {"nodetype": "binning", "input": "pt", "edges": edges, "content": nodes, "flow": "clamp"}


def _build_category(name: str, values: Mapping[str, object]) -> dict[str, Any]:
    content = [{"key": key, "value": value} for key, value in values.items()]
    return {"nodetype": "category", "input": name, "content": content}
