"""Three-channel jet images, aligned on the subjets and stored as sparse arrays."""

import numpy as np
from scipy.sparse import csr_array

from showerproof.arrays import Floats, Ints, Mask
from showerproof.compiled import compile_kernel
from showerproof.jets.settings import Images
from showerproof.jets.species import get_charges
from showerproof.jets.substructure import Substructure

__all__ = ["CHANNELS", "build_jet_images"]

CHANNELS = ("charged_pt", "neutral_pt", "charged_count")

# A single-particle subjet lies exactly on a pixel edge. Without this offset, rounding error would
# determine which pixel it fills.
_PIXEL_EDGE_EPSILON = 1e-7


def build_jet_images(substructure: Substructure, settings: Images) -> csr_array:
    """Return one flattened image per jet, to be reshaped to (pixels, pixels, 3).

    The axes are Q2 (increasing), Q1 and the channel. The leading subjet is at the origin, the
    second on the negative Q2 axis and the third at positive Q1. Each channel sums to one over the
    image window, or is all zero.
    """
    jets, pixels_per_side = substructure.jets, settings.pixels
    particles, half_width = jets.constituents, settings.get_half_width(jets.radius)
    q1_q2 = substructure.compute_aligned_coordinates(settings)
    coordinates = (q1_q2 / half_width + 1) * (pixels_per_side / 2) + _PIXEL_EDGE_EPSILON
    pt, is_charged = substructure.pt_y_phi[:, 0], get_charges(particles.pdg) != 0
    csr_components = _fill_sparse_images(
        particles.offsets, coordinates, pt, is_charged, pixels_per_side
    )
    return csr_array(csr_components, shape=(len(jets), pixels_per_side**2 * len(CHANNELS)))


@compile_kernel
def _fill_sparse_images(
    offsets: Ints, coordinates: Floats, pt: Floats, is_charged: Mask, pixels_per_side: int
) -> tuple[Floats, Ints, Ints]:
    """Return the CSR values, column indices and row offsets. `coordinates` are in pixels."""
    values, indices = np.empty(2 * len(pt), np.float32), np.empty(2 * len(pt), np.int32)
    row_offsets = np.zeros(len(offsets), np.int32)
    image, nonzero_count = np.zeros(3 * pixels_per_side**2), 0
    for jet in range(len(offsets) - 1):
        channel_sums = np.zeros(3)
        for i in range(offsets[jet], offsets[jet + 1]):
            if not (
                0 <= coordinates[i, 0] < pixels_per_side
                and 0 <= coordinates[i, 1] < pixels_per_side
            ):
                continue
            pixel_index = int(coordinates[i, 1]) * pixels_per_side + int(coordinates[i, 0])
            for channel in range(0 if is_charged[i] else 1, 3, 2):
                index, increment = 3 * pixel_index + channel, 1.0 if channel == 2 else pt[i]
                if not image[index]:
                    indices[nonzero_count], nonzero_count = index, nonzero_count + 1
                image[index] += increment
                channel_sums[channel] += increment
        for k in range(row_offsets[jet], nonzero_count):
            values[k] = image[indices[k]] / channel_sums[indices[k] % 3]
            image[indices[k]] = 0
        row_offsets[jet + 1] = nonzero_count
    return values[:nonzero_count], indices[:nonzero_count], row_offsets
