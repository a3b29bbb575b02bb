"""The relative normalisation of ntuples, which do not store their cross sections."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from showerproof.arrays import Floats
from showerproof.errors import InputError
from showerproof.file_lists import expand_patterns
from showerproof.samples.readers.ntuple_settings import NtupleLayout

__all__ = ["FileSummary", "compute_ntuple_scales", "read_generated_weight"]

_TOTAL_BRANCHES = {"genWeight": "genEventSumw", None: "genEventCount"}
"""By the branch of the weight, the branch of the `Runs` tree that has its sum."""
_MAX_SIGNIFICANCE = 6
_MIN_JET_COUNT = 10
_TOLERANCES = {"pT spectra": 0.05, "weights": 0.2}
"""The differences in the mean logarithm up to which two files can be from one process."""


class FileSummary(NamedTuple):
    """The size of a file, and what its first jets show about its process."""

    row_count: int = 0
    total_weight: float = 0.0
    is_total_recorded: bool = False
    """Whether `total_weight` is from the file's record of what was generated. It may be NaN."""
    moments: tuple[tuple[float, float], ...] = ()
    """The mean of the logarithm and its error, for the leading jet's pT and the absolute weight."""

    @classmethod
    def measure_jets(cls, pt: Floats, weight: Floats) -> Self:
        """Return a summary with only the `moments`."""
        logarithms = [np.log(np.abs(values[values != 0])) for values in (pt, weight)]
        if min(map(len, logarithms)) < _MIN_JET_COUNT:
            return cls()
        return cls(moments=tuple((x.mean(), x.std() / math.sqrt(len(x))) for x in logarithms))


def compute_ntuple_scales(
    files: Mapping[str, FileSummary], cross_sections: Mapping[str, float] | str
) -> dict[str, float]:
    """Return the factor for the weights of each file of one class."""
    scales: dict[str, float] = {}
    if isinstance(cross_sections, str):
        return dict.fromkeys(files, 1.0)
    for pattern, cross_section in cross_sections.items():
        matches = set(expand_patterns((pattern,), Path()))
        group = {path: summary for path, summary in files.items() if path in matches}
        if not group:  # the pattern is for the other class
            continue
        if repeated := group.keys() & scales.keys():
            raise InputError(f"cross_sections: two patterns match {min(repeated)}")
        _check_one_process(group)
        total_weight = sum(summary.total_weight for summary in group.values())
        if math.isnan(total_weight):
            raise InputError(
                f"cross_sections: {pattern} is skimmed, and records the total of genWeight only"
            )
        if total_weight <= 0:
            raise InputError(f"cross_sections: the weights of {pattern} have no positive sum")
        scales |= dict.fromkeys(group, cross_section / total_weight)
    if not scales:
        _check_one_process(files)
        return dict.fromkeys(files, 1.0)
    if missing := files.keys() - scales.keys():
        raise InputError(f"cross_sections: no pattern matches {min(missing)}")
    return scales


def read_generated_weight(path: str, layout: NtupleLayout, row_count: int) -> float | None:
    """Return NanoAOD's total weight before any skim, None if there is no record, or else NaN."""
    from showerproof.samples.opening import ROOT_MAGIC, open_bytes, open_root

    with open_bytes(path) as stream:
        if stream.read(4) != ROOT_MAGIC:
            return None
    with open_root(path) as file:
        totals = {
            name.removesuffix("_"): float(np.sum(branch.array()))  # NanoAODv6 has the suffix
            for name, branch in (file["Runs"].items() if "Runs" in file else ())
            if name.removesuffix("_") in _TOTAL_BRANCHES.values()
        }
    total = totals.get(_TOTAL_BRANCHES.get(layout.jet_columns.get("weight"), ""))
    if total and not layout.weight_factor:
        return total
    return math.nan if totals.get("genEventCount", 0) > row_count else None


def _check_one_process(files: Mapping[str, FileSummary]) -> None:
    moments = {path: summary.moments for path, summary in files.items() if summary.moments}
    for index, (subject, tolerance) in enumerate(_TOLERANCES.items() if moments else ()):
        lowest = min(
            moments, key=lambda p: moments[p][index][0] + _MAX_SIGNIFICANCE * moments[p][index][1]
        )
        highest = max(
            moments, key=lambda p: moments[p][index][0] - _MAX_SIGNIFICANCE * moments[p][index][1]
        )
        (low, low_error), (high, high_error) = moments[lowest][index], moments[highest][index]
        if high - low > max(tolerance, _MAX_SIGNIFICANCE * math.hypot(low_error, high_error)):
            raise InputError(
                f"{lowest} and {highest} have different {subject}, so they seem to be different "
                "processes or slices. List each one's files and cross section under "
                "`cross_sections`, or set that to `included` if the weights already contain them"
            )
