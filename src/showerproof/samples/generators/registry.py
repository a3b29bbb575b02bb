"""The generators that a study can name."""

from typing import Annotated

from pydantic import BeforeValidator, SerializeAsAny

from showerproof.registry import Registry
from showerproof.samples.generators.base import Generator
from showerproof.samples.generators.herwig import HerwigShower
from showerproof.samples.generators.pythia import PythiaShower
from showerproof.samples.generators.sherpa import SherpaShower

__all__ = ["GENERATORS", "AnyGenerator"]

GENERATORS: Registry[Generator] = Registry(
    "generator",
    [
        PythiaShower,
        HerwigShower,
        SherpaShower,
    ],
)

AnyGenerator = Annotated[SerializeAsAny[Generator], BeforeValidator(GENERATORS.validate)]
"""The type of a field that holds any registered generator."""
