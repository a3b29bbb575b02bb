"""The reader of Awkward arrays in memory, whose field names follow the `vector` package."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal

import awkward as ak
import numpy as np

from showerproof.arrays import Floats, Ints
from showerproof.errors import InputError
from showerproof.jets.particles import B_HADRONS, Events, Particles, TruthCollections
from showerproof.samples.columns import convert_particle_columns
from showerproof.samples.event_checks import check_events, check_pdg_ids
from showerproof.samples.readers.settings import ReaderOptions
from showerproof.validation import validate_settings

__all__ = ["events_from_awkward"]

_COORDINATE_SYSTEMS = (
    {"px": "px", "py": "py", "pz": "pz"},
    {"pt": "pt", "eta": "eta", "phi": "phi"},
    {"pt": "rho", "eta": "eta", "phi": "phi"},
    {"px": "x", "py": "y", "pz": "z"},
)
_TEMPORAL_FIELDS = {
    **dict.fromkeys(("energy", "E", "e"), "energy"),
    **dict.fromkeys(("mass", "M", "m"), "mass"),
}
_GEOMETRIC_TEMPORAL_FIELDS = {"t": "energy", "tau": "mass"}
_PDG_FIELDS = "pdg", "pdgId", "pid", "id"
_SPECIES_FIELD_PATTERN = r"(?i)pdg.*|pid|(particle_?)?id|charge|q"


def events_from_awkward(
    particles: ak.Array,
    b_hadrons: ak.Array | None = None,
    weight: Floats | None = None,
    are_jets: bool = False,
    unit: Literal["GeV", "MeV"] | None = None,
) -> Events:
    """Build events from one list of stable particles per event, with momenta in `unit` or GeV.

    Particles without `pdgId` are treated as neutral. If `are_jets` is true, each list is one jet
    and is not clustered.
    """
    options = validate_settings(ReaderOptions, {"unit": unit}, "events_from_awkward")
    scale = 1e-3 if options.unit == "MeV" else 1.0
    fields = _match_momentum_fields(particles.fields) | _match_species_fields(particles.fields)
    stable_particles = _convert_fields(particles, fields, scale)
    if "pdg" in fields:
        check_pdg_ids(stable_particles, fields["pdg"])

    event_index: Ints = np.arange(len(particles))
    ghosts = Particles.create_empty(len(event_index))
    if b_hadrons is not None:
        ghosts = _convert_fields(b_hadrons, _match_momentum_fields(b_hadrons.fields), scale)
    weights = np.ones(len(event_index)) if weight is None else np.asarray(weight, np.float64)
    if weights.ndim != 1 or not len(ghosts) == len(weights) == len(event_index):
        raise InputError(
            "particles, b_hadrons and weight must have the same number of events; "
            f"found {len(event_index)}, {len(ghosts)} and the shape {weights.shape}"
        )
    events = Events(
        stable_particles,
        TruthCollections({B_HADRONS: ghosts}),
        weights,
        event_index,
        event_index,
        np.full(len(event_index), are_jets),
    )
    check_events(events, has_explicit_unit=unit is not None)
    return events


def _convert_fields(lists: ak.Array, fields: Mapping[str, str], scale: float) -> Particles:
    return convert_particle_columns({key: lists[name] for key, name in fields.items()}, scale)


def _match_momentum_fields(names: Sequence[str]) -> dict[str, str]:
    """Return the field of each momentum component. Beside a momentum, x, y, z, t are a vertex."""
    spatial_fields = next((s for s in _COORDINATE_SYSTEMS if {*s.values()} <= {*names}), None)
    if spatial_fields is None:
        raise InputError(
            f"particles need the fields px, py and pz, or pt, eta and phi; found {list(names)}"
        )
    has_vertex = "x" in names and "x" not in spatial_fields.values()
    temporal_fields = _TEMPORAL_FIELDS | ({} if has_vertex else _GEOMETRIC_TEMPORAL_FIELDS)
    name = next((name for name in temporal_fields if name in names), None)
    return spatial_fields | ({temporal_fields[name]: name} if name else {})


def _match_species_fields(names: Sequence[str]) -> dict[str, str]:
    """Return the field of the PDG ID. Raise `InputError` if a similar field would be ignored."""
    if pdg_name := next((name for name in _PDG_FIELDS if name in names), None):
        return {"pdg": pdg_name}
    if name := next((name for name in names if re.fullmatch(_SPECIES_FIELD_PATTERN, name)), None):
        raise InputError(
            f"the particles have the field {name!r} but no field 'pdgId', from which charges and "
            "species are taken. Add it; for charges alone, 211 * charge suffices"
        )
    return {}
