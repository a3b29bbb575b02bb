"""Selection of the hardest passing jets of each event, with the cut flow."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from showerproof.arrays import Floats, Ints, Mask
from showerproof.errors import InputError
from showerproof.jets.clustering import check_momenta, find_jets
from showerproof.jets.cutflow import MATCHED_LABEL, CutFlow, count_weighted_events
from showerproof.jets.kinematics import compute_coordinates, compute_mass, compute_pt
from showerproof.jets.observables import compute_observables
from showerproof.jets.particles import RESONANCES, Events, Jets
from showerproof.jets.settings import JetDefinition, Selection
from showerproof.jets.truth_labels import match_resonances
from showerproof.jets.user_observables import compute_user_observable

__all__ = ["SelectionResult", "check_jet_rows", "iter_passing_rows", "select_jets"]

_IS_MATCHED = "is matched"
_KINEMATICS: dict[str, Callable[[Floats], Floats]] = {
    "pt": compute_pt,
    "rapidity": lambda p4: compute_coordinates(p4)[:, 1],
    "mass": compute_mass,
}


class SelectionResult(NamedTuple):
    """The selected jets, and the event count after each cut."""

    jets: Jets
    cut_flow: CutFlow


def select_jets(
    events: Events,
    definition: JetDefinition,
    selection: Selection,
    functions: Mapping[str, str] | None = None,
) -> SelectionResult:
    """Select each event's highest-pT jets among those that pass `selection`.

    `functions` are the user's observables. Events with too few B hadrons are not clustered.
    """
    check_momenta(events)
    if events.is_jet.any():
        check_jet_rows(selection)
    if selection.needs_match and RESONANCES not in events.truth and len(events.particles.pdg):
        raise InputError(
            "selection.truth_match: these events have no record of their resonances, which HepMC "
            "and Delphes files have. Set it to none"
        )
    cut_flow = {"events": count_weighted_events(events.weight)}
    candidate_indices = np.flatnonzero(events.b_hadrons.counts >= selection.b_hadrons)
    if selection.b_hadrons:
        cut_flow[f"{selection.b_hadrons} or more B hadrons"] = count_weighted_events(
            events.weight[candidate_indices]
        )

    clustered_jets = find_jets(events.take(candidate_indices), definition.radius, selection.pt[0])
    jets = replace(clustered_jets, event=candidate_indices[clustered_jets.event])

    def compute_values(name: str, rows: Ints) -> Floats | Ints | Mask:
        if name in _KINEMATICS:
            return _KINEMATICS[name](jets.p4[rows])
        if name == "n_b_hadrons":
            return jets.b_hadrons.counts[rows]
        if name == _IS_MATCHED:
            resonances = events.truth.get_collection(RESONANCES, len(events))
            return match_resonances(jets, resonances, selection.truth_match == "contained")[rows]
        if functions and name in functions:
            return compute_user_observable(functions[name], jets.take(rows))
        return compute_observables(jets.take(rows), [name])[name]

    rows: Ints = np.arange(len(jets))
    for label, rows in iter_passing_rows(selection, jets.event, compute_values):
        cut_flow[label] = count_weighted_events(events.weight[jets.event[rows]])
    return SelectionResult(jets.take(rows), cut_flow)


def check_jet_rows(selection: Selection) -> None:
    """Raise `InputError` if `selection` needs events, where the input has a row for each jet."""
    if selection.jets_per_event > 1:
        raise InputError(
            "selection.jets_per_event: the file has a row for each jet, and every row that passes "
            "is used. Remove the key"
        )


def iter_passing_rows(
    selection: Selection, event: Ints, get_values: Callable[[str, Ints], Any]
) -> Iterator[tuple[str, Ints]]:
    """Yield each cut's label, and each event's hardest remaining jet. The last are the selected.

    `event` is that of each jet, sorted by event and descending pT. `get_values` returns an
    observable of some jets, or None for a mass that is unknown.
    """

    def take_hardest(rows: Ints, count: int) -> Ints:
        events = event[rows]
        is_hardest = np.append(np.ones(count, bool), events[count:] != events[:-count])
        return np.compress(is_hardest[: len(rows)], rows)

    rows: Ints = np.arange(len(event))
    if selection.leading_only:
        rows = take_hardest(rows, selection.jets_per_event)
    for label, name, (lower, upper) in _iter_cuts(selection):
        if (values := get_values(name, rows)) is not None:
            rows = rows[(values >= lower) & (values <= upper)]
            yield label, take_hardest(rows, 1)
    if (count := selection.jets_per_event) > 1:
        yield f"jets, up to {count} in an event", take_hardest(rows, count)


def _iter_cuts(selection: Selection) -> Iterator[tuple[str, str, tuple[float, float]]]:
    """Yield each cut's label, observable and closed interval."""
    yield f"jet pT {_format_range(*selection.pt)} GeV", "pt", selection.pt
    if selection.max_rapidity is not None:
        limit = np.nextafter(selection.max_rapidity, 0)
        yield f"jet |y| below {selection.max_rapidity:g}", "rapidity", (-limit, limit)
    yield f"jet mass {_format_range(*selection.mass)} GeV", "mass", selection.mass
    if count := selection.b_hadrons:
        yield f"{count} or more in the jet", "n_b_hadrons", (count, math.inf)
    for name, limits in selection.cuts.items():
        yield f"{name} {_format_range(*limits)}", name, limits
    if selection.needs_match:
        yield MATCHED_LABEL, _IS_MATCHED, (True, True)


def _format_range(lower: float, upper: float) -> str:
    if math.isinf(upper):
        return f"from {lower:g}"
    return f"up to {upper:g}" if math.isinf(lower) else f"{lower:g} to {upper:g}"
