"""Standardisation, fitted on the training set and stored with the model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from showerproof.arrays import Floats, compute_image_shape
from showerproof.models.algorithms.training_set import Inputs, TrainingSet

__all__ = ["Scaler", "fit_scaler"]


@dataclass(frozen=True)
class Scaler:
    """Subtracts `mean` and divides by `scale`, which have the shape of one jet's input."""

    mean: Floats
    scale: Floats

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Read the file that `save` wrote."""
        with np.load(directory / "scaler.npz") as stored:
            return cls(stored["mean"], stored["scale"])

    def save(self, directory: Path) -> None:
        """Write the arrays."""
        np.savez(directory / "scaler.npz", mean=self.mean, scale=self.scale)

    def __call__(self, inputs: Inputs) -> Floats:
        """Return a dense, scaled batch in single precision. Padded particles stay zero."""
        dense = inputs.toarray() if isinstance(inputs, csr_array) else inputs
        centred = dense.reshape(-1, *self.mean.shape) - self.mean
        centred /= self.scale
        if inputs.ndim == 3:
            centred *= inputs[:, :, :1] > 0
        return np.asarray(centred, np.float32)


def fit_scaler(training_set: TrainingSet) -> Scaler:
    """Return the scaler for the type of input in `training_set`."""
    inputs, _, weight = training_set
    if isinstance(inputs, csr_array):
        return _fit_image_scaler(inputs, weight)
    if inputs.ndim == 3:
        return _fit_particle_scaler(inputs, weight)
    return _fit_observable_scaler(inputs, weight)


def _fit_observable_scaler(inputs: Floats, weight: Floats) -> Scaler:
    """Scale to zero mean and unit variance. A constant column stays constant."""
    mean = weight @ inputs / weight.sum()
    deviation = np.sqrt(weight @ (inputs - mean) ** 2 / weight.sum())
    return Scaler(mean, np.where(deviation > 1e-9 * np.abs(mean), deviation, 1))


def _fit_image_scaler(images: csr_array, weight: Floats) -> Scaler:
    """Scale each pixel, with the mean variance of its channel as a floor on its variance."""
    fractions = (weight / weight.sum()).astype(images.dtype)
    mean = (fractions @ images).reshape(compute_image_shape(images.shape[1]))
    variance = (fractions @ images.power(2)).reshape(mean.shape) - mean**2
    floor = variance.mean(axis=(0, 1))
    return Scaler(mean, np.sqrt(np.maximum(variance, np.where(floor > 0, floor, 1))))


def _fit_particle_scaler(particles: Floats, weight: Floats) -> Scaler:
    """Scale only the last column, the jet mass, since the others are of order one already."""
    mass = _fit_observable_scaler(particles[:, 0, -1].astype(np.float64), weight)
    mean, scale = (np.full(particles.shape[1:], value, np.float32) for value in (0, 1))
    mean[:, -1], scale[:, -1] = mass.mean, mass.scale
    return Scaler(mean, scale)
