"""A compact network in which every particle attends to the hardest ones.

As in the Particle Transformer (Qu, Li and Qian, arXiv:2202.03772), a pair's distance enters its
attention. Using only the hardest particles as partners makes the cost linear in the particle count.
"""

from typing import TYPE_CHECKING, TypeAlias

from pydantic import Field

from showerproof.models.taggers.inputs import ParticleInputs, TaggerInputs
from showerproof.models.taggers.network import DenseHeadTagger
from showerproof.models.taggers.pfn import TYPICAL_PARTICLE_COUNT, compute_particle_mask

if TYPE_CHECKING:
    import keras

__all__ = ["Attention"]

_Tensor: TypeAlias = "keras.KerasTensor"


class Attention(DenseHeadTagger):
    """Particles attend to each other, by their features and their distance."""

    pinned_keys = {"partners", "width", "heads", "blocks"}

    kind: str = "attention"
    partners: int = Field(24, ge=1, le=1000)
    """The number of hardest particles that each particle attends to."""
    width: int = Field(32, ge=4, le=1024)
    heads: int = Field(2, ge=1, le=32)
    blocks: int = Field(1, ge=1, le=24)
    learning_rate: float = Field(3e-3, gt=0)

    def get_inputs(self) -> TaggerInputs:
        return ParticleInputs()

    def build_model(self, shape: tuple[int, ...]) -> "keras.Model":
        """Return the untrained model. The columns of its input begin with z, Q1 and Q2."""
        import keras
        from keras import layers, ops

        particles, width = keras.Input(shape), self.width
        partner_count = min(self.partners, shape[0])
        z, mask = particles[:, :, 0], compute_particle_mask(particles)
        q1, q2 = (
            particles[:, :, i : i + 1] - particles[:, None, :partner_count, i] for i in (1, 2)
        )
        squared_distance = q1 * q1 + q2 * q2
        log_distance = ops.log(squared_distance + 1e-3) / 2
        # Each particle's contribution to the jet's two-point correlators, at beta = 0, 1 and 2.
        moments = [
            ops.sum(angle * z[:, None, :partner_count], axis=2, keepdims=True)
            for angle in (log_distance, 2 * ops.sqrt(squared_distance), 4 * squared_distance)
        ]
        state = layers.Dense(width, activation="relu")(layers.Concatenate()([particles, *moments]))
        padding_mask = 30 * (mask[:, None, :partner_count] - 1)
        for _ in range(self.blocks):
            head_outputs = [
                _apply_attention_head(state, log_distance, padding_mask, width // 2)
                for _ in range(self.heads)
            ]
            hidden = layers.Dense(2 * width, activation="relu")(
                layers.Concatenate()([state, *head_outputs])
            )
            state = layers.Add()([state, layers.Dense(width)(hidden)])
        latent = layers.Dense(2 * width, activation="relu")(state)
        pooling_weights = ops.stack([mask / TYPICAL_PARTICLE_COUNT, z], axis=2)
        pooled = layers.Dot(axes=1)([pooling_weights, latent])
        head = keras.Sequential([layers.Flatten(), *self.build_head()])
        return keras.Model(particles, head(pooled))


def _apply_attention_head(
    state: _Tensor, log_distance: _Tensor, padding_mask: _Tensor, size: int
) -> _Tensor:
    """Return the attention-weighted mean of the partners' messages and distances."""
    from keras import layers, ops

    partners = state[:, : log_distance.shape[2]]
    logits = layers.Dot(axes=2)([layers.Dense(size)(state), layers.Dense(size)(partners)])
    distance_bias = layers.Multiply()([layers.Dense(1)(state) - 1, log_distance])
    weights = layers.Activation("softmax")(
        layers.Add()([logits / size**0.5, distance_bias, padding_mask])
    )
    message = layers.Dot(axes=(2, 1))([weights, layers.Dense(size)(partners)])
    distance = ops.sum(layers.Multiply()([weights, log_distance]), axis=2, keepdims=True)
    return layers.Concatenate()([message, distance])
