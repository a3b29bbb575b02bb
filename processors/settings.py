"""The settings that decide a jet table, and the names of its columns."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, Field, field_validator

from showerproof.jets.settings import PAPER_FEATURES, Images, JetDefinition, Selection
from showerproof.settings import Settings, Window
from showerproof.user_code.references import CodeReference

__all__ = [
    "CLOUD_COLUMNS",
    "CONSTITUENT_COLUMNS",
    "DEFAULT_OBSERVABLES",
    "HISTOGRAM_FILE",
    "IMAGE_COLUMNS",
    "Measurement",
    "UserObservables",
]

DEFAULT_OBSERVABLES = ("pt", "rapidity", "phi", *PAPER_FEATURES, "n_constituents", "n_b_hadrons")
"""The observables in every jet table."""

IMAGE_COLUMNS = ("image_index", "image_value")
CLOUD_COLUMNS = ("particle_pt", "particle_q1", "particle_q2", "particle_pdg")
CONSTITUENT_COLUMNS = tuple(f"constituent_{name}" for name in ("px", "py", "pz", "energy", "pdg"))
HISTOGRAM_FILE = "histograms.root"


def _check_column_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z]\w{0,59}", name, re.ASCII):
        raise ValueError(f"{name!r} cannot name an observable: use letters, digits and '_'")
    return name


UserObservables = dict[Annotated[str, AfterValidator(_check_column_name)], CodeReference]
"""The user's functions, by the names of their columns."""


class Measurement(Settings):
    """Everything that decides a jet table, given the events."""

    pinned_keys = {"jets", "selection", "observables", "own", "images", "particles"}

    jets: JetDefinition = JetDefinition()
    selection: Selection = Selection()
    observables: tuple[str, ...] = DEFAULT_OBSERVABLES
    """The built-in observables: the default ones, and then those that are named."""
    own: UserObservables = {}
    images: Images | None = None
    particles: int = Field(0, ge=0, le=1000)
    """The number of each jet's hardest constituents to store, in the frame of its image."""
    constituents: bool = False
    """Whether to store all constituents in double precision, in the laboratory frame."""
    stored: tuple[str, ...] = ()
    """The columns of ready-made jets. If there are any, nothing is computed."""
    histogram_ranges: dict[str, Window] = {}
    """In place of the observables' own. A closed window in the selection takes precedence."""

    @field_validator("observables")
    @classmethod
    def _add_default_observables(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*DEFAULT_OBSERVABLES, *names]))

    @property
    def cut_functions(self) -> dict[str, str]:
        """The user's observables that the selection cuts on."""
        return {name: code for name, code in self.own.items() if name in self.selection.cuts}

    def dump_without_match(self) -> dict[str, Any]:
        """Return the settings for events of either class, which therefore have no matching."""
        return self.model_dump(exclude={"selection": {"truth_match", "resonance"}})

    @property
    def all_observables(self) -> tuple[str, ...]:
        """The names of the stored observables, or else of the built-in ones and the user's."""
        return self.stored or (*self.observables, *self.own)
