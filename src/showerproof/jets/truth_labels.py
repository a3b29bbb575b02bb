"""The labels that generator-level particles give a jet: its resonance and its flavour."""

import numpy as np

from showerproof.arrays import Floats, Ints, Mask
from showerproof.compiled import compile_kernel
from showerproof.jets.kinematics import compute_coordinates, compute_delta_r2, compute_pt
from showerproof.jets.particles import C_HADRONS, PARTONS, Jets, Particles
from showerproof.jets.species import is_shower_parton

__all__ = ["MIN_HADRON_PT", "compute_flavours", "match_resonances"]

MIN_HADRON_PT = 5.0
"""In GeV, the pT from which a heavy hadron gives a jet its flavour."""


def match_resonances(jets: Jets, resonances: Particles, needs_products: bool) -> Mask:
    """Return whether a resonance, and optionally all its products, is within each jet's radius.

    `resonances` is the collection `RESONANCES` of the events that `jets.event` refers to.
    """
    lists = resonances.take(jets.event)
    return _match_lists(
        compute_coordinates(jets.p4),
        lists.offsets,
        lists.pt_y_phi,
        is_shower_parton(lists.pdg),
        jets.radius,
        needs_products,
    )


def compute_flavours(jets: Jets) -> Ints:
    """Return 5 or 4 for a jet with a heavy hadron, else 21 or 1 for its hardest parton, else 0."""
    flavours = np.zeros(len(jets), np.int64)
    if PARTONS not in jets.truth:
        return flavours
    partons = jets.truth[PARTONS]
    order = np.lexsort((compute_pt(partons.p4), partons.parent_index))
    has_parton = partons.counts > 0
    hardest_ids = partons.pdg[order[partons.offsets[1:][has_parton] - 1]]
    flavours[has_parton] = np.where(hardest_ids == 21, 21, 1)
    for flavour, hadrons in (4, jets.truth[C_HADRONS]), (5, jets.b_hadrons):
        flavours[hadrons.sum(compute_pt(hadrons.p4) >= MIN_HADRON_PT) > 0] = flavour
    return flavours


@compile_kernel
def _match_lists(
    axes: Floats,
    offsets: Ints,
    coordinates: Floats,
    is_product: Mask,
    radius: float,
    needs_products: bool,
) -> Mask:
    is_matched = np.zeros(len(axes), np.bool_)
    for jet in range(len(axes)):
        are_products_inside = True
        for i in range(offsets[jet + 1] - 1, offsets[jet] - 1, -1):
            y, phi = coordinates[i, 1], coordinates[i, 2]
            is_inside = compute_delta_r2(y, phi, axes[jet, 1], axes[jet, 2]) < radius**2
            if is_product[i]:
                are_products_inside &= is_inside or not needs_products
            else:
                is_matched[jet] |= is_inside and are_products_inside
                are_products_inside = True
    return is_matched
