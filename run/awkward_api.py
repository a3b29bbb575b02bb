"""The commands `jets` and `score` for Awkward arrays that are already in memory."""

from collections.abc import Iterable
from pathlib import Path

import awkward as ak
import numpy as np
import pyarrow as pa

from showerproof.errors import InputError
from showerproof.jets.particles import Events
from showerproof.models.trained import load_taggers
from showerproof.processors.jets import JetProcessor
from showerproof.processors.settings import Measurement
from showerproof.run.study.study_file import apply_overrides
from showerproof.samples.readers.awkward_arrays import events_from_awkward
from showerproof.samples.records import EVENTS_PER_BATCH
from showerproof.validation import validate_settings

__all__ = ["events_from_awkward", "jets", "score"]


def jets(events: Events, overrides: Iterable[str] = ()) -> ak.Array:
    """Return a record for each selected jet, with the columns that `showerproof jets` writes."""
    settings = validate_settings(Measurement, apply_overrides({}, overrides), "overrides")
    return _process_events(JetProcessor(settings), events)


def score(folder: str | Path, events: Events) -> ak.Array:
    """Return jets as `jets` does, with a trained study's settings and its taggers' scores."""
    return _process_events(JetProcessor(taggers=load_taggers(folder)), events)


def _process_events(processor: JetProcessor, events: Events) -> ak.Array:
    required_count = processor.settings.selection.b_hadrons
    if required_count and len(events) and not len(events.b_hadrons.pdg):
        raise InputError(
            f"the selection needs {required_count} B hadrons, but none were given: "
            "pass b_hadrons to events_from_awkward, or set selection.b_hadrons=0"
        )
    batches = np.array_split(np.arange(len(events)), len(events) // EVENTS_PER_BATCH + 1)
    selection = processor.settings.selection
    results = processor.process_batches(
        map(events.take, batches), selection, fills_histograms=False
    )
    table = pa.concat_tables(result.table for result in results).drop_columns("hard_event")
    # Arrow's columns are nullable, which would give every field an option type.
    return ak.Array(
        {
            name: ak.drop_none(ak.from_arrow(table[name].combine_chunks()))
            for name in table.column_names
        }
    )
