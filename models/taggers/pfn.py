"""The Particle Flow Network (Komiske, Metodiev and Thaler, arXiv:1810.05165)."""

from typing import TYPE_CHECKING

from pydantic import Field, PositiveInt

from showerproof.models.taggers.inputs import ParticleInputs, TaggerInputs
from showerproof.models.taggers.network import DenseHeadTagger

if TYPE_CHECKING:
    import keras

__all__ = ["TYPICAL_PARTICLE_COUNT", "Pfn", "compute_particle_mask"]

TYPICAL_PARTICLE_COUNT = 50


def compute_particle_mask(particles: "keras.KerasTensor") -> "keras.KerasTensor":
    """Return 1 for each particle and 0 for padding, from the pT fraction in the first column."""
    from keras import ops

    return ops.sign(particles[:, :, 0])


class Pfn(DenseHeadTagger):
    """F(sum over particles of Phi(particle)): `latent` gives Phi's layers, and `layers` F's."""

    pinned_keys = {"latent"}

    kind: str = "pfn"
    latent: tuple[PositiveInt, ...] = Field((64, 64, 64), min_length=1)
    learning_rate: float = Field(3e-3, gt=0)

    def get_inputs(self) -> TaggerInputs:
        return ParticleInputs()

    def build_model(self, shape: tuple[int, ...]) -> "keras.Model":
        import keras

        particles = latent = keras.Input(shape)
        for size in self.latent:
            latent = keras.layers.Dense(size, activation="relu")(latent)
        pooling_weights = compute_particle_mask(particles) / TYPICAL_PARTICLE_COUNT
        pooled = keras.layers.Dot(axes=1)([pooling_weights, latent])
        return keras.Model(particles, keras.Sequential(self.build_head())(pooled))
