"""Settings for users' input files: their paths and reader options."""

from typing import Literal, Self

from pydantic import Field, model_validator

from showerproof.file_lists import FileList
from showerproof.samples.labels import Label
from showerproof.samples.showers import Shower
from showerproof.settings import Settings

__all__ = ["Columns", "FileShower", "Momenta", "ReaderOptions"]


class Momenta(Settings):
    """The column names of a particle list: px, py, pz or pt, eta, phi, and energy or mass."""

    pinned_keys = {
        *("px", "py", "pz", "pt", "eta"),
        *("phi", "energy", "mass", "pdg"),
    }

    px: str | None = None
    py: str | None = None
    pz: str | None = None
    pt: str | None = None
    eta: str | None = None
    phi: str | None = None
    energy: str | None = None
    mass: str | None = None
    pdg: str | None = None

    @model_validator(mode="after")
    def _check_momentum_columns(self) -> Self:
        quantities = self.get_column_map().keys() - {"pdg"}
        spatial_quantities = quantities - {"energy", "mass"}
        if (
            spatial_quantities not in ({"px", "py", "pz"}, {"pt", "eta", "phi"})
            or len(quantities) > 4
        ):
            raise ValueError(
                "expected columns for px, py and pz, or pt, eta and phi, and at most one of "
                f"energy and mass; found {sorted(quantities)}"
            )
        return self

    def get_column_map(self) -> dict[str, str]:
        """Return the column name of each quantity that is set."""
        return {key: name for key in Momenta.model_fields if (name := getattr(self, key))}


class Columns(Momenta):
    """The layout of a flat ROOT or parquet file, with one row per event or per jet."""

    pinned_keys = {"tree", "rows", "status", "b_hadrons", "weight", "hard_event"}

    tree: str | None = None
    rows: Literal["events", "jets"] = "events"
    status: str | None = None
    """The status column. If it is set, only particles with status 1 are used."""
    b_hadrons: Momenta | None = None
    weight: str | None = None
    hard_event: str | None = None


class ReaderOptions(Settings):
    """Options that supply missing file metadata or override incorrect metadata."""

    pinned_keys = {"unit", "weight", "columns"}

    unit: Literal["GeV", "MeV"] | None = None
    weight: str | None = Field(None, coerce_numbers_to_str=True)
    """The name of the HepMC weight to use instead of the nominal weight."""
    weight_factor: str | None = None
    """A column that multiplies the weight."""
    columns: Columns | None = None

    @property
    def reader_options(self) -> "ReaderOptions":
        """The reader options only, without the fields that a subclass adds."""
        return ReaderOptions(**{key: getattr(self, key) for key in ReaderOptions.model_fields})


class FileShower(ReaderOptions, Shower):
    """A shower read from existing files. `labels` selects each class from a labelled dataset."""

    signal: FileList = Field(min_length=1)
    background: FileList = Field(min_length=1)
    labels: dict[Label, tuple[int, ...]] = {}

    @model_validator(mode="after")
    def _check_disjoint_labels(self) -> Self:
        if overlap := set(self.labels.get("signal", ())) & set(self.labels.get("background", ())):
            raise ValueError(f"the label {min(overlap)} is listed for both signal and background")
        return self
