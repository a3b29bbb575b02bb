"""The kinds of tagger that a study can name."""

from typing import Annotated

from pydantic import BeforeValidator, SerializeAsAny

from showerproof.models.taggers.attention import Attention
from showerproof.models.taggers.base import Tagger
from showerproof.models.taggers.bdt import Bdt, WideBdt
from showerproof.models.taggers.cnn import Cnn
from showerproof.models.taggers.dnn import Dnn
from showerproof.models.taggers.fixed import Fixed
from showerproof.models.taggers.onnx_model import OnnxTagger
from showerproof.models.taggers.perceptron import Perceptron
from showerproof.models.taggers.pfn import Pfn
from showerproof.models.taggers.user_estimator import UserEstimator
from showerproof.models.taggers.user_network import UserNetwork
from showerproof.registry import Registry

__all__ = ["TAGGERS", "AnyTagger"]

TAGGERS: Registry[Tagger] = Registry(
    "kind",
    [
        Bdt,
        WideBdt,
        Dnn,
        Cnn,
        Pfn,
        Attention,
        Perceptron,
        UserEstimator,
        UserNetwork,
        Fixed,
        OnnxTagger,
    ],
)

AnyTagger = Annotated[SerializeAsAny[Tagger], BeforeValidator(TAGGERS.validate)]
"""The type of a field that holds a tagger of any registered kind."""
