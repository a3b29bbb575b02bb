"""Recognition of a jet from its kinematics, whatever file it was read from."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from showerproof.arrays import Floats, Ints
from showerproof.models.folds import Fold
from showerproof.processors.jet_table import read_columns, stack_columns, write_tables
from showerproof.samples.hard_event_ids import is_record_id
from showerproof.samples.labels import Label

__all__ = [
    "MATCHING_COLUMNS",
    "Overlap",
    "StudyJets",
    "compute_exact_signatures",
    "compute_signatures",
    "find_copies",
    "link_copies",
    "measure_overlap",
    "write_study_jets",
]

MATCHING_COLUMNS = "pt", "phi", "rapidity", "mass", "tau21", "c2_b1"

_TOLERANCES = np.array([2e-5, 2e-5, 5e-3, 3e-3, 2e-2, 5e-3])
"""In ln pT, phi, rapidity, m / pT, tau21 and C2.

The first two allow for a copy with five digits, and the others for one with massless particles.
"""
_MAX_DIRECTION_DIFFERENCE = 0.4
"""In rapidity and azimuth, between the jets of one hard event in two showers."""
_NEIGHBOUR_COUNT = 4
_MAX_COMPARED_JETS, _PT_RANGE_COUNT = 50_000, 100


def compute_signatures(table: pa.Table) -> Floats:
    """Return coordinates in which two copies of a jet differ by less than 1 in every column."""
    values = stack_columns(table, MATCHING_COLUMNS)
    values[:, 3] /= values[:, 0]
    values[:, 0] = np.log(values[:, 0])
    return np.asarray(values / _TOLERANCES)


def compute_exact_signatures(table: pa.Table, names: Sequence[str]) -> Floats:
    """Return signatures that match only if the columns are equal in single precision."""
    return 2.0 * stack_columns(table, names).astype(np.float32).view(np.int32)


class Overlap(NamedTuple):
    """The fractions of some jets whose values equal another jet's."""

    matched: float
    copied: float
    """After the subtraction of chance matches, which are frequent among rounded values."""


def measure_overlap(jets: Floats, other_jets: Floats | None = None) -> Overlap:
    """Compare rows of exact values, which start with the pT, with `other_jets` or with each other.

    Chance matches are as frequent as those that remain after a move to the next higher pT.
    """
    samples = [jets] if other_jets is None else [jets, other_jets]
    # Copies have equal pT, so narrow ranges throughout the spectrum are a fair sample.
    fraction = min(_MAX_COMPARED_JETS / max(map(len, samples)), 1)
    starts = np.arange(_PT_RANGE_COUNT)
    lower, upper = np.quantile(jets[:, 0], np.array([starts, starts + fraction]) / _PT_RANGE_COUNT)
    limits = np.append(-np.inf, upper)
    samples = [x[x[:, 0] <= limits[np.searchsorted(lower, x[:, 0], "right")]] for x in samples]
    values, count = np.concatenate(samples), len(samples[0])
    if not count:
        return Overlap(0, 0)
    pt_ranks = np.unique(values[:, 0], return_inverse=True)[1]
    other_ranks = np.unique(values[:, 1:], axis=0, return_inverse=True)[1].ravel()
    keys = other_ranks * (len(values) + 1) + pt_ranks
    jet_keys, known_keys = keys[:count], np.sort(keys[len(values) - len(samples[-1]) :])
    match_counts = np.searchsorted(known_keys, jet_keys + 1) - np.searchsorted(known_keys, jet_keys)
    matched = float(np.mean(match_counts > (other_jets is None)))
    chance = float(np.isin(jet_keys + 1, known_keys).mean())
    return Overlap(matched, (matched - chance) / max(1 - chance, 0.2))


def find_copies(signatures: Floats, known_signatures: Floats) -> Ints:
    """Return the row of each jet in `known_signatures`, or -1 for a jet that is not there."""
    distances, rows = KDTree(known_signatures).query(signatures, p=np.inf, distance_upper_bound=1)
    return np.where(np.isfinite(distances), rows, -1)


def link_copies(signatures: Floats, hard_event: Ints) -> Ints:
    """Return IDs that are equal for copies of a jet, and for jets whose IDs were equal already.

    Each set of linked hard events takes the ID of its first jet.
    """
    points, first_rows, point_indices = np.unique(
        signatures, axis=0, return_index=True, return_inverse=True
    )
    distances, neighbours = KDTree(points).query(
        points, _NEIGHBOUR_COUNT, p=np.inf, distance_upper_bound=1
    )
    is_close = np.isfinite(distances)
    rows = np.concatenate([np.arange(len(hard_event)), first_rows[np.nonzero(is_close)[0]]])
    partners = first_rows[np.concatenate([point_indices.ravel(), neighbours[is_close]])]
    ids, nodes = np.unique(hard_event, return_inverse=True)
    edges = coo_array((np.ones(len(rows), bool), (nodes[rows], nodes[partners])), (len(ids),) * 2)
    components = connected_components(edges, directed=False)[1][nodes]
    return np.asarray(hard_event[np.unique(components, return_index=True)[1]][components])


class StudyJets:
    """The jets of a study with their folds, for finding the fit that has not trained on a jet."""

    def __init__(self, path: Path) -> None:
        table = read_columns(path, [*MATCHING_COLUMNS, "hard_event", "fold"])
        self._folds = table["fold"].to_numpy().astype(np.int64)
        self._signature_tree = KDTree(compute_signatures(table))
        self._record_rows = np.flatnonzero(is_record_id(table["hard_event"].to_numpy()))
        self._record_tree = KDTree(_locate_hard_events(table)[self._record_rows])

    def find_folds(self, table: pa.Table) -> Ints:
        """Return the fold of each jet that is the study's, or from its hard event, and else -1."""
        folds = np.full(len(table), -1)
        for tree, tree_rows, points in (
            (self._record_tree, self._record_rows, _locate_hard_events(table)),
            (self._signature_tree, np.arange(len(self._folds)), compute_signatures(table)),
        ):
            distances, rows = tree.query(points, p=np.inf, distance_upper_bound=1)
            is_found = np.isfinite(distances)
            folds[is_found] = self._folds[tree_rows[rows[is_found]]]
        return folds


def _locate_hard_events(table: pa.Table) -> Floats:
    """Add the jet's direction to the ID, since unrelated events often have one record ID."""
    scales = [0.5, _MAX_DIRECTION_DIFFERENCE, _MAX_DIRECTION_DIFFERENCE]
    return np.asarray(stack_columns(table, ["hard_event", "rapidity", "phi"]) / scales)


def write_study_jets(path: Path, files: Iterable[tuple[Label, Path]], fold: Fold) -> None:
    """Write the file that `StudyJets` reads, from the jet tables of each class."""

    def convert_table(label: Label, file: Path) -> pa.Table:
        table = read_columns(file, [*MATCHING_COLUMNS, "hard_event"])
        hard_event = table["hard_event"].to_numpy()
        columns = {name: table[name].cast(pa.float32()) for name in MATCHING_COLUMNS}
        folds = fold.assign_folds(hard_event, label).astype(np.uint8)
        return pa.table({**columns, "hard_event": hard_event, "fold": folds})

    write_tables(path, (convert_table(label, file) for label, file in files))
