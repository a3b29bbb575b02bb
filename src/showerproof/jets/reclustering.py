"""Generalised-kt reclustering of one jet's constituents, with the history as integer indices.

Each branch caches its nearest neighbour and the distance to it, as of its last search. In any pair
of branches, the one that was modified later has searched with the current state of the other, so
the minimum cached distance never exceeds the true minimum. A branch repeats its search only if its
cached neighbour has been modified since the last one.
"""

import numpy as np

from showerproof.arrays import Floats, Ints
from showerproof.compiled import compile_inline, compile_kernel
from showerproof.jets.kinematics import compute_delta_r2, compute_pt_y_phi

__all__ = ["ANTI_KT", "BEAM", "CAMBRIDGE", "KT", "WHOLE_JET_RADIUS", "recluster_particles"]

KT, CAMBRIDGE, ANTI_KT = 1, 0, -1
WHOLE_JET_RADIUS = 1000.0
"""A radius large enough that all particles merge into one jet."""
BEAM = -1

# Row indices of the work array `active`, whose leading columns are the active branches.
_Y, _PHI, _SCALE, _DISTANCE = range(4)
_PADDING_VALUE = 1e100
_VECTOR_WIDTH = 16
"""Loops extend over padding columns to a multiple of this, so they vectorise with no remainder."""
_INDEX_MASK = (1 << 20) - 1


@compile_kernel
def recluster_particles(
    p4: Floats, pt_y_phi: Floats, power: int, radius: float, winner_takes_all: bool
) -> tuple[Ints, Floats]:
    """Cluster n particles, given as both `p4` and `pt_y_phi`, in n steps of O(n) each.

    Return each step's pair of particle indices, harder branch first, and the pT, rapidity and
    azimuth of both branches before the step. A branch inherits the index of its harder parent. The
    second index is BEAM where the first branch becomes an inclusive jet.

    A merge adds the four-momenta of the branches. If `winner_takes_all` is true, the harder branch
    instead keeps its direction, and the pT of the softer branch is added to its pT.
    """
    n = len(p4)
    steps, branches = np.full((n, 2), BEAM), np.zeros((n, 2, 3))
    branch_p4, pt_y_phi = p4.copy(), pt_y_phi.copy()
    active = np.full((4, n + _VECTOR_WIDTH), _PADDING_VALUE)
    particle_indices, column_indices = np.arange(n), np.arange(n)
    neighbour = np.empty(n, np.int64)
    searched_at, modified_at = np.zeros(n, np.int64), np.zeros(n, np.int64)
    for i in range(n):
        _store_branch(active, i, pt_y_phi, i, power)
        neighbour[i] = _find_nearest_neighbour(active, i, i, radius, particle_indices)

    for step in range(n):
        active_count = n - step
        harder = particle_indices[_find_min_distance_column(active, active_count)]
        while neighbour[harder] != BEAM and modified_at[neighbour[harder]] > searched_at[harder]:
            neighbour[harder] = _find_nearest_neighbour(
                active, column_indices[harder], active_count, radius, particle_indices
            )
            searched_at[harder] = step
            harder = particle_indices[_find_min_distance_column(active, active_count)]
        softer = neighbour[harder]
        if softer != BEAM and pt_y_phi[softer, 0] > pt_y_phi[harder, 0]:
            harder, softer = softer, harder
        steps[step, 0], steps[step, 1] = harder, softer
        removed_index = harder if softer == BEAM else softer
        for k in range(3):
            branches[step, 0, k] = pt_y_phi[harder, k]
            branches[step, 1, k] = pt_y_phi[removed_index, k]
        modified_at[harder] = modified_at[removed_index] = step + 1
        # Move the last active branch into the column of the removed branch.
        removed_column, last_column = column_indices[removed_index], active_count - 1
        for row in range(4):
            active[row, removed_column] = active[row, last_column]
            active[row, last_column] = _PADDING_VALUE
        particle_indices[removed_column] = particle_indices[last_column]
        column_indices[particle_indices[last_column]] = removed_column
        if softer != BEAM:
            _merge_branches(branch_p4, pt_y_phi, harder, softer, winner_takes_all)
            _store_branch(active, column_indices[harder], pt_y_phi, harder, power)
            neighbour[harder] = _find_nearest_neighbour(
                active, column_indices[harder], active_count - 1, radius, particle_indices
            )
            searched_at[harder] = step + 1
    return steps, branches


@compile_inline
def _merge_branches(
    branch_p4: Floats, pt_y_phi: Floats, i: int, j: int, winner_takes_all: bool
) -> None:
    """Merge branch `j` into branch `i`, in place."""
    if winner_takes_all:
        pt_y_phi[i, 0] += pt_y_phi[j, 0]
    else:
        for k in range(4):
            branch_p4[i, k] += branch_p4[j, k]
        pt_y_phi[i, 0], pt_y_phi[i, 1], pt_y_phi[i, 2] = compute_pt_y_phi(
            branch_p4[i, 0], branch_p4[i, 1], branch_p4[i, 2], branch_p4[i, 3]
        )


@compile_inline
def _store_branch(active: Floats, column: int, pt_y_phi: Floats, index: int, power: int) -> None:
    """Write the rapidity, azimuth and pT^(2 `power`) of branch `index` to `column` of `active`."""
    pt2 = pt_y_phi[index, 0] ** 2
    active[_Y, column], active[_PHI, column] = pt_y_phi[index, 1], pt_y_phi[index, 2]
    active[_SCALE, column] = pt2 if power == KT else 1 / pt2 if power == ANTI_KT else 1


@compile_inline
def _find_nearest_neighbour(
    active: Floats, column: int, column_count: int, radius: float, particle_indices: Ints
) -> int:
    """Return the particle index of the nearest neighbour of `column`, or BEAM.

    Search the beam and the first `column_count` columns, and store the distance in `active`.
    """
    y, phi, scale = active[_Y, column], active[_PHI, column], active[_SCALE, column]
    min_key = beam_key = _pack_sort_key(scale * radius * radius, 0)
    for j in range(_round_up_to_vector_width(column_count)):
        distance = min(scale, active[_SCALE, j]) * compute_delta_r2(
            y, phi, active[_Y, j], active[_PHI, j]
        )
        min_key = min(min_key, beam_key if j == column else _pack_sort_key(distance, j + 1))
    active[_DISTANCE, column] = np.int64(min_key).view(np.float64)
    return BEAM if min_key == beam_key else int(particle_indices[(min_key & _INDEX_MASK) - 1])


@compile_inline
def _find_min_distance_column(active: Floats, column_count: int) -> int:
    min_key = _pack_sort_key(_PADDING_VALUE, 0)
    for j in range(_round_up_to_vector_width(column_count)):
        min_key = min(min_key, _pack_sort_key(active[_DISTANCE, j], j))
    return min_key & _INDEX_MASK


@compile_inline
def _pack_sort_key(distance: float, index: int) -> int:
    """Return the bit pattern of `distance`, with its low bits replaced by `index`.

    Positive floats sort in the same order as their bit patterns, so the minimum key gives both the
    minimum distance and its index.
    """
    return int(np.float64(distance).view(np.int64)) & ~_INDEX_MASK | index


@compile_inline
def _round_up_to_vector_width(count: int) -> int:
    return (count + _VECTOR_WIDTH - 1) // _VECTOR_WIDTH * _VECTOR_WIDTH
