"""The ROOT event file, which the generation stage writes and the processing stage reads."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NotRequired, TypedDict

import awkward as ak
import numpy as np
import uproot

from showerproof.arrays import Floats, compute_offsets
from showerproof.batches import group_by_size
from showerproof.compiled import compile_kernel
from showerproof.jets.cutflow import CutFlow
from showerproof.jets.kinematics import compute_mass
from showerproof.jets.particles import B_HADRONS, Events, Particles, TruthCollections
from showerproof.samples.columns import flatten_to_numpy
from showerproof.samples.stable_particles import SpeciesCounts

__all__ = [
    "FORMAT_VERSION",
    "TREE_NAME",
    "GenerationSummary",
    "convert_event_branches",
    "read_event_file",
    "round_to_storage_precision",
    "write_events",
]

FORMAT_VERSION = 1
TREE_NAME = "Events"

_MOMENTUM_FIELDS = ("px", "py", "pz", "mass")
_PARTICLES_PER_BASKET = 300_000
_FAST_COMPRESSION = uproot.ZSTD(1)
# These are type objects because uproot takes 0.1 s per file to parse type strings.
_FIELD_TYPES = [
    ak.types.NumpyType(dtype) for dtype in ["float32"] * len(_MOMENTUM_FIELDS) + ["int32"]
]
_PARTICLE_LIST_TYPE = ak.types.ListType(
    ak.types.RecordType(_FIELD_TYPES, [*_MOMENTUM_FIELDS, "pdg"])
)
_BRANCH_TYPES = {
    "event": np.int64,
    "hard_event": np.int64,
    "weight": np.float64,
    "is_jet": np.bool_,
    "Particle": _PARTICLE_LIST_TYPE,
}


class GenerationSummary(TypedDict):
    """The jet count, cut flow and early-veto counts of an event file."""

    jets: int
    cut_flow: CutFlow
    stopped: int
    """The number of events that failed the early veto."""
    audited: int
    """The number of selected jets in audit events, which are completed even if vetoed."""
    lost: int
    """The number of those jets whose event was vetoed. They are not written to the file."""
    entries: NotRequired[int]
    """The number of events in the file. In format 1 it equals `jets`."""
    species: NotRequired[SpeciesCounts]
    """The stable particles of the first events. Format 1 has no such counts."""


def write_events(
    path: Path,
    batches: Iterable[Events],
    provenance: Mapping[str, object],
    compression: uproot.compression.Compression = _FAST_COMPRESSION,
) -> None:
    """Stream `batches` to a ROOT file at `path`.

    `provenance` describes how the events were generated and selected, and is stored as JSON.
    """
    with uproot.recreate(path, compression=compression) as file:
        file["provenance"] = json.dumps({"format": FORMAT_VERSION, **provenance})
        groups = group_by_size(
            filter(len, batches), lambda events: len(events.particles.pdg), _PARTICLES_PER_BASKET
        )
        baskets = map(Events.concatenate, groups)
        first_basket = next(baskets, Events.create_empty())
        truth_names = list(dict.fromkeys([B_HADRONS, *first_basket.truth]))
        tree = file.mktree(
            TREE_NAME, _BRANCH_TYPES | dict.fromkeys(truth_names, _PARTICLE_LIST_TYPE)
        )
        for events in filter(len, chain([first_basket], baskets)):
            if new_names := events.truth.keys() - truth_names:
                raise ValueError(f"the first events lack the truth collection {min(new_names)!r}")
            tree.extend(_build_branches(events, truth_names))


def read_event_file(path: Path) -> Events:
    """Return all events of the file at `path`, in one batch."""
    with uproot.open({path: None}) as file:
        return convert_event_branches(file[TREE_NAME].arrays())


def convert_event_branches(branches: ak.Array) -> Events:
    """Convert the `branches` of an event file to events."""

    def convert_particles(collection: str) -> Particles:
        *momenta, pdg = (
            flatten_to_numpy(branches[f"{collection}_{field}"])
            for field in (*_MOMENTUM_FIELDS, "pdg")
        )
        counts = ak.to_numpy(ak.num(branches[f"{collection}_pdg"]))
        return Particles(compute_offsets(counts), _unpack_momenta(*momenta), pdg)

    scalars = (ak.to_numpy(branches[name]) for name in ("weight", "event", "hard_event", "is_jet"))
    names = [name.removesuffix("_pdg") for name in branches.fields if name.endswith("_pdg")]
    collections = TruthCollections({name: convert_particles(name) for name in names})
    return Events(collections.pop("Particle"), collections, *scalars)


def round_to_storage_precision(
    events: Events, round_column: Callable[[Floats], Floats] = np.asarray
) -> Events:
    """Round momenta as the event file does, so that selection gives the same jets after reading.

    `round_column` is applied to each stored column and may reduce its precision further.
    """

    def round_particles(particles: Particles) -> Particles:
        return replace(
            particles, p4=_unpack_momenta(*map(round_column, _pack_momenta(particles.p4)))
        )

    return replace(
        events,
        particles=round_particles(events.particles),
        truth=TruthCollections(
            {name: round_particles(truth) for name, truth in events.truth.items()}
        ),
    )


def _pack_momenta(p4: Floats) -> list[Floats]:
    """Return the px, py, pz and mass columns of `p4` as float32.

    The mass replaces the energy, since float32 (p, E) loses the mass of a highly boosted particle.
    Masses below 1 MeV are rounding errors or electron masses; they are set to 0 to compress well.
    """
    masses = compute_mass(p4)
    return [column.astype(np.float32) for column in (*p4.T[:3], np.where(masses < 1e-3, 0, masses))]


@compile_kernel
def _unpack_momenta(px: Floats, py: Floats, pz: Floats, masses: Floats) -> Floats:
    p4 = np.empty((len(px), 4))
    for i in range(len(p4)):
        p4[i, 0], p4[i, 1], p4[i, 2], p4[i, 3] = px[i], py[i], pz[i], masses[i]
        p4[i, 3] = np.sqrt(p4[i, 0] ** 2 + p4[i, 1] ** 2 + p4[i, 2] ** 2 + p4[i, 3] ** 2)
    return p4


def _build_branches(events: Events, truth_names: Iterable[str]) -> dict[str, object]:
    def build_particle_lists(particles: Particles) -> ak.Array:
        columns = dict(zip(_MOMENTUM_FIELDS, _pack_momenta(particles.p4), strict=True))
        return ak.unflatten(ak.zip({**columns, "pdg": particles.pdg}), particles.counts)

    return {
        "event": events.event_index,
        "hard_event": events.hard_event,
        "weight": events.weight,
        "is_jet": events.is_jet,
        "Particle": build_particle_lists(events.particles),
        **{
            name: build_particle_lists(events.truth.get_collection(name, len(events)))
            for name in truth_names
        },
    }
