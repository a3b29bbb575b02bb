"""The coffea processor that selects ready-made jets from the columns of an ntuple."""

from collections.abc import Iterator, Mapping
from typing import Any

import awkward as ak
import numpy as np
import numpy.typing as npt
import pyarrow as pa
from coffea import processor

from showerproof.arrays import Floats, Ints
from showerproof.errors import InputError
from showerproof.jets.cutflow import CutFlow, count_weighted_events
from showerproof.jets.selection import check_jet_rows, iter_passing_rows
from showerproof.jets.settings import Selection
from showerproof.samples.readers.branches import get_branch_name, read_branch
from showerproof.samples.readers.input_file import NO_HARD_EVENT_ID
from showerproof.samples.readers.ntuple_settings import NtupleLayout

__all__ = ["JetColumnProcessor"]

_MAX_PT_GEV = 60_000


class JetColumnProcessor(processor.ProcessorABC):  # type: ignore[misc]
    """Makes a jet table from the branches of `layout`. Each event gives its hardest jets."""

    def __init__(self, layout: NtupleLayout, selection: Selection) -> None:
        self.layout, self.selection = layout, selection

    def list_branches(self) -> list[str]:
        """Return the branches that `process` reads."""
        expressions = *self.layout.jet_columns.values(), self.layout.weight_factor
        return list(dict.fromkeys(map(get_branch_name, filter(None, expressions))))

    def process(self, events: ak.Array) -> dict[str, dict[str, Any]]:
        """Select the jets of one chunk, and return them as `JetProcessor` does."""
        metadata = getattr(events, "metadata", None) or {}
        chunk = metadata.get("filename", "events"), metadata.get("entrystart", 0)
        table, cut_flow = self.select_jets(events, chunk[1])
        return {metadata.get("dataset", "events"): {"tables": {chunk: table}, "cut_flow": cut_flow}}

    def select_jets(self, events: ak.Array, first_index: int) -> tuple[pa.Table, CutFlow]:
        """Return the jet table and the cut flow, which starts with "events" or else with "jets"."""
        jets, layout = _JetLists(events, self.layout.jet_columns["pt"]), self.layout
        columns = {name: jets.read_values(layout.jet_columns[name]) for name in layout.observables}
        for name in {"pt", "mass"} & columns.keys() if layout.unit == "MeV" else ():
            columns[name] = columns[name].astype(np.float64) / 1000
        if (columns["pt"] > _MAX_PT_GEV).any():
            raise InputError(f"{layout.jet_columns['pt']} seems to be in MeV; set `unit: MeV`")
        factors = [
            read_branch(events, e)
            for e in (layout.jet_columns.get("weight"), layout.weight_factor)
            if e
        ]
        weight = np.prod([np.ones(len(jets.event)), *map(jets.broadcast_values, factors)], axis=0)
        if not np.isfinite(weight).all():
            raise InputError("a weight is NaN, infinite or missing")
        cut_flow = {"jets": count_weighted_events(weight)}
        if jets.has_lists and all(factor.ndim == 1 for factor in factors):
            event_weight = np.prod([np.ones(len(events)), *map(_convert_to_numpy, factors)], axis=0)
            cut_flow = {"events": count_weighted_events(event_weight)}
        rows: Ints = np.arange(len(weight))
        for label, rows in self._iter_passing_rows(columns, jets):
            cut_flow[label] = count_weighted_events(weight[rows])
        for name, values in columns.items():
            if not np.isfinite(values[rows]).all():
                entry = first_index + jets.event[rows][np.argmin(np.isfinite(values[rows]))]
                raise InputError(
                    f"entry {entry}: {layout.jet_columns[name]} is NaN, infinite or missing"
                )
        id_branch = layout.jet_columns.get("hard_event")
        ids = (
            jets.read_values(id_branch)[rows] if id_branch else np.full(len(rows), NO_HARD_EVENT_ID)
        )
        if (ids != np.round(ids)).any():
            raise InputError(f"{id_branch} is not a whole number, so it cannot be `hard_event`")
        table = {
            "event": first_index + jets.event[rows],
            "hard_event": ids.astype(np.int64),
            "weight": weight[rows],
            **{name: values[rows].astype(np.float64) for name, values in columns.items()},
        }
        return pa.table(table), cut_flow

    def _iter_passing_rows(
        self, columns: Mapping[str, Floats], jets: "_JetLists"
    ) -> Iterator[tuple[str, Ints]]:
        """Yield the rows of `iter_passing_rows`, as indices of `columns`."""
        order = jets.sort_by_pt(columns["pt"])
        if not jets.has_lists:
            check_jet_rows(self.selection)

        def get_values(name: str, rows: Ints) -> Floats | None:
            if name not in columns and name != "mass":
                raise InputError(f"selection: jet_columns has no column for the cut on {name!r}")
            return columns[name][order[rows]] if name in columns else None

        for label, rows in iter_passing_rows(self.selection, jets.event, get_values):
            yield label, order[rows]


class _JetLists:
    """The assignment of jets to rows, which the branch of the pT defines."""

    def __init__(self, events: ak.Array, pt_branch: str) -> None:
        pt = read_branch(events, pt_branch)
        self._events, self.has_lists = events, pt.ndim > 1
        self._counts = (
            _convert_to_numpy(ak.num(pt)) if self.has_lists else np.ones(len(pt), np.int64)
        )
        self.event = np.repeat(np.arange(len(pt)), self._counts)

    def read_values(self, expression: str) -> Floats:
        """Return a branch's value for each jet."""
        try:
            return self.broadcast_values(read_branch(self._events, expression))
        except InputError as error:
            raise InputError(str(error).replace("a branch", expression, 1)) from error

    def broadcast_values(self, values: ak.Array) -> Floats:
        """Return a value for each jet, from one for each jet or one for each row."""
        if values.ndim == 1:
            return _convert_to_numpy(values)[self.event]
        if (
            values.ndim > 2
            or not self.has_lists
            or not np.array_equal(ak.num(values), self._counts)
        ):
            raise InputError(
                "a branch has lists that are not one value for each jet; add an index, as in [0]"
            )
        return _convert_to_numpy(ak.flatten(values))

    def sort_by_pt(self, pt: Floats) -> Ints:
        """Return the indices that order each row's jets by descending pT."""
        is_sorted = not ((np.diff(self.event) == 0) & ~(np.diff(pt) <= 0)).any()
        return np.arange(len(pt)) if is_sorted else np.lexsort((-pt, self.event))


def _convert_to_numpy(values: ak.Array) -> npt.NDArray[Any]:
    array = ak.to_numpy(values)
    if array.dtype.kind not in "fiub":
        raise InputError(f"a branch has the type {array.dtype}; expected numbers")
    return (
        np.ma.filled(array.astype(np.float64), np.nan)
        if np.ma.is_masked(array)
        else np.asarray(array)
    )
