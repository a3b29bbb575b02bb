"""The reader of HepMC 3's ROOT tree format."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from showerproof.jets.particles import Events
from showerproof.samples.event_errors import add_event_to_errors
from showerproof.samples.event_graph import EventGraph
from showerproof.samples.hepmc_text import get_cross_section, get_momentum_fractions
from showerproof.samples.opening import open_root
from showerproof.samples.readers.full_events import FullEvent, convert_events, select_weight
from showerproof.samples.readers.input_file import EntryRange, InputFile, split_entries
from showerproof.samples.readers.trees import iter_entries

__all__ = ["read_events", "split_file"]

_TREE_NAME = "hepmc3_tree"

_MOMENTUM_BRANCHES = [f"particles.momentum.m_v{i}" for i in (1, 2, 3, 4)]
_GRAPH_BRANCHES = ["particles.pid", "particles.status", "links1", "links2"]
_EVENT_BRANCHES = ["event_number", "momentum_unit", "weights"]
_OPTIONAL_BRANCHES = {
    "weight_names": "GenRunInfo/weight_names",
    "attribute_names": "hepmc3_event/attribute_name",
    "attribute_values": "hepmc3_event/attribute_string",
}
_MEV_UNIT_CODE = 0


def split_file(input_file: InputFile, _count_events: bool) -> list[EntryRange]:
    """Split the HepMC tree into entry ranges."""
    with open_root(input_file.path) as file:
        return split_entries(file[_TREE_NAME].num_entries)


def read_events(input_file: InputFile, entry_range: EntryRange) -> Iterator[Events]:
    """Return the events in `entry_range` in batches."""
    return convert_events(_iter_full_events(input_file, entry_range), input_file)


def _iter_full_events(input_file: InputFile, entry_range: EntryRange) -> Iterator[FullEvent]:
    with open_root(input_file.path) as file:
        tree = file[_TREE_NAME]
        branches = {
            name: tree[name] for name in _MOMENTUM_BRANCHES + _GRAPH_BRANCHES + _EVENT_BRANCHES
        }
        branches |= {name: tree[path] for name, path in _OPTIONAL_BRANCHES.items() if path in tree}
        for event_index, row in zip(count(entry_range.start), iter_entries(branches, entry_range)):
            p4 = np.column_stack([row[name] for name in _MOMENTUM_BRANCHES])
            graph = EventGraph.from_links(p4, *(np.asarray(row[name]) for name in _GRAPH_BRANCHES))
            weight_names = list(row.get("weight_names", []))
            with add_event_to_errors(event_index, "HepMC"):
                weight = select_weight(
                    list(row["weights"]), weight_names, input_file.reading.weight
                )
            attributes = dict(
                zip(row.get("attribute_names", []), row.get("attribute_values", []), strict=True)
            )
            momentum_fractions = get_momentum_fractions(attributes.get("GenPdfInfo", "").split())
            yield FullEvent(
                event_index,
                row["event_number"],
                weight,
                graph,
                row["momentum_unit"] == _MEV_UNIT_CODE,
                momentum_fractions,
                get_cross_section(attributes.get("GenCrossSection", "").split()),
            )
