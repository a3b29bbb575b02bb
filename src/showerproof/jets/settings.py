"""Settings for the jet definition, the jet selection and jet images."""

import math
from typing import Literal, Self, get_args

from pydantic import Field

from showerproof.settings import Range, Settings, Window
from showerproof.user_code.references import get_code_identity

__all__ = [
    "FLAVOUR",
    "FLAVOUR_NAMES",
    "PAPER_FEATURES",
    "CutFunctions",
    "Images",
    "JetDefinition",
    "Selection",
]

PAPER_FEATURES = ("mass", "tau21", "d2_b1", "d2_b2", "c2_b1", "c2_b2")
"""The six inputs of the paper's BDT and DNN."""

FLAVOUR = "flavour"
FLAVOUR_NAMES = {21: "gluon", 1: "light", 4: "c", 5: "b", 0: "unknown"}
"""The values of the observable `FLAVOUR`, which are PDG IDs."""

TruthMatch = Literal["none", "near", "contained"]
"""In order of increasing strictness."""


class JetDefinition(Settings):
    """Anti-kt jets, clustered from the visible stable particles."""

    pinned_keys = {"radius"}

    radius: float = Field(1.0, ge=0.05, le=2.0)


class Selection(Settings):
    """Jet cuts, with the paper's defaults. Each event yields its hardest passing jets, if any."""

    pinned_keys = {"pt", "mass", "b_hadrons", "max_rapidity", "leading_only"}

    pt: Window = (300.0, 500.0)
    mass: Window = (110.0, 160.0)
    b_hadrons: int = Field(2, ge=0, le=10)
    max_rapidity: float | None = Field(None, gt=0)
    leading_only: bool = False
    cuts: dict[str, Range] = Field({}, max_length=50)
    jets_per_event: int = Field(1, ge=1, le=10)
    truth_match: TruthMatch = "none"
    resonance: int | None = Field(None, gt=0)
    """The PDG ID of the particle to match. The default is any top quark, W, Z or Higgs boson."""

    @property
    def needs_match(self) -> bool:
        """Whether jets must be matched to a resonance."""
        return self.truth_match != "none"

    def drop_truth_match(self) -> Self:
        """Return the selection of background jets."""
        return self.model_copy(update={"truth_match": "none", "resonance": None})

    def is_superset_of(self, other: Self) -> bool:
        """Return whether every event that passes `other` also passes this selection."""
        window_pairs = [
            (self.pt, other.pt),
            (self.mass, other.mass),
            *(
                (cut, other.cuts.get(name, (-math.inf, math.inf)))
                for name, cut in self.cuts.items()
            ),
        ]
        strictness = get_args(TruthMatch).index
        return (
            all(outer[0] <= inner[0] and inner[1] <= outer[1] for outer, inner in window_pairs)
            and self.b_hadrons <= other.b_hadrons
            and (self.max_rapidity or math.inf) >= (other.max_rapidity or math.inf)
            and self.leading_only <= other.leading_only
            and (not self.leading_only or self.jets_per_event >= other.jets_per_event)
            and strictness(self.truth_match) <= strictness(other.truth_match)
            and (not self.needs_match or self.resonance == other.resonance)
        )


class CutFunctions(Settings):
    """The base of settings whose selection may cut on the user's observables."""

    excluded_keys = {"cut_functions"}

    cut_functions: dict[str, str] = {}
    """The user's code, by the name of its observable."""

    def get_identity(self) -> dict[str, object]:
        """Identify the code by its content, so that a moved study keeps its keys."""
        code = {name: get_code_identity(code) for name, code in self.cut_functions.items()}
        return super().get_identity() | ({"cut_functions": code} if code else {})


class Images(Settings):
    """The pixel grid and coordinate frame of jet images."""

    pinned_keys = {"pixels", "half_width", "centre", "subjet_radius"}

    pixels: int = Field(40, ge=16, le=128)
    half_width: float | None = Field(None, gt=0, le=4)
    centre: Literal["leading-subjet", "jet-axis"] = "leading-subjet"
    subjet_radius: float = Field(0.2, gt=0, le=2)

    def get_half_width(self, radius: float) -> float:
        """Return `half_width`, or the jet `radius` if `half_width` is not set."""
        return self.half_width or radius
