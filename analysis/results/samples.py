"""The summary of each sample in the report."""

from typing import NamedTuple

from showerproof.analysis.statistics.limits import compute_upper_limit
from showerproof.jets.cutflow import CutFlow
from showerproof.models.sizes import SampleSize
from showerproof.samples.labels import Label

__all__ = ["SampleSummary"]


class SampleSummary(NamedTuple):
    """The generation statistics of one class of one shower."""

    shower: str
    label: Label
    program_version: str
    cut_flow: CutFlow
    vetoed_event_count: int
    audited_jet_count: int
    lost_jet_count: int
    """The number of audited jets whose events the early veto would have rejected."""
    size: SampleSize
    duration_seconds: float

    @property
    def veto_inefficiency_text(self) -> str:
        """The result of the audit of the early veto, formatted for display."""
        if not self.vetoed_event_count:
            return "none: no event was vetoed"
        if not self.audited_jet_count:
            return "not measured: no audited event had a selected jet"
        limit = compute_upper_limit(self.lost_jet_count, self.audited_jet_count)
        return f"{self.lost_jet_count} of {self.audited_jet_count} audited; below {limit:.1%}"
