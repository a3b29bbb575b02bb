"""From events to the rows and histograms of their selected jets."""

from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa
from coffea.processor import accumulate

from showerproof.jets.clouds import build_particle_clouds
from showerproof.jets.cutflow import CutFlow, add_cut_flows
from showerproof.jets.images import build_jet_images
from showerproof.jets.observables import compute_observables
from showerproof.jets.particles import Events
from showerproof.jets.selection import select_jets
from showerproof.jets.settings import Images
from showerproof.jets.substructure import Substructure
from showerproof.jets.user_observables import compute_user_observable
from showerproof.processors.histograms import (
    Histograms,
    fill_image_histograms,
    fill_lund_histogram,
    fill_observable_histograms,
)
from showerproof.processors.jet_table import (
    build_cloud_columns,
    build_constituent_columns,
    build_image_columns,
)
from showerproof.processors.settings import Measurement

__all__ = ["MeasuredJets", "measure_events", "merge_measurements"]


class MeasuredJets(NamedTuple):
    """The selected jets of some events."""

    table: pa.Table
    histograms: Histograms
    cut_flow: CutFlow


def measure_events(
    events: Events, settings: Measurement, fills_histograms: bool = True
) -> MeasuredJets:
    """Cluster and select jets, and compute their observables and any images and particles."""
    jets, cut_flow = select_jets(events, settings.jets, settings.selection, settings.own)
    weight = events.weight[jets.event]
    substructure = Substructure(jets)
    observables = compute_observables(substructure, settings.observables)
    histograms = {}
    if fills_histograms:
        histograms = fill_observable_histograms(observables, weight, settings)
        histograms["lund_plane"] = fill_lund_histogram(substructure.emissions, weight, jets.radius)
    columns = {
        "event": events.event_index[jets.event],
        "hard_event": events.hard_event[jets.event],
        "weight": weight,
        **observables,
        **{name: compute_user_observable(code, jets) for name, code in settings.own.items()},
    }
    if settings.constituents:
        columns |= build_constituent_columns(jets.constituents)
    if settings.particles:
        frame = settings.images or Images()
        columns |= build_cloud_columns(
            build_particle_clouds(substructure, frame, settings.particles)
        )
    if settings.images:
        images = build_jet_images(substructure, settings.images)
        columns |= build_image_columns(images)
        if fills_histograms:
            histograms |= fill_image_histograms(
                images, weight, settings.images.get_half_width(jets.radius)
            )
    return MeasuredJets(pa.table(columns), histograms, cut_flow)


def merge_measurements(parts: Iterable[MeasuredJets]) -> MeasuredJets:
    """Return the concatenated tables and the summed histograms and cut flows of `parts`."""
    tables, histograms, cut_flows = zip(*parts, strict=True)
    return MeasuredJets(pa.concat_tables(tables), accumulate(histograms), add_cut_flows(cut_flows))
