"""Showers whose jets are already made and scored, and showers that are another's reweighted."""

from typing import Annotated, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from showerproof.file_lists import FileList, expand_relative_to_study, is_url
from showerproof.samples.readers.settings import FileShower
from showerproof.samples.showers import Shower
from showerproof.settings import Name, Settings

__all__ = ["NtupleLayout", "NtupleShower", "WeightShower"]

_EVENT_KEYS = "weight", "hard_event"


class NtupleLayout(Settings):
    """The branches of a file with a row for each jet, or a list of jets for each event."""

    jet_columns: dict[str, str] = Field(max_length=200)
    """Branches by observable. The keys `weight` and `hard_event` are not observables."""
    tree: str | None = None
    unit: Literal["GeV", "MeV"] | None = None
    """The unit of `pt` and `mass`."""
    weight_factor: str | None = None

    @model_validator(mode="after")
    def _check_pt(self) -> Self:
        if "pt" not in self.jet_columns:
            raise ValueError("jet_columns must map `pt` to a branch")
        return self

    @property
    def observables(self) -> tuple[str, ...]:
        """The names of the jets' columns."""
        return tuple(name for name in self.jet_columns if name not in _EVENT_KEYS)

    @property
    def layout(self) -> "NtupleLayout":
        """These settings, without the fields that a subclass adds."""
        return NtupleLayout(**{key: getattr(self, key) for key in NtupleLayout.model_fields})


class NtupleShower(NtupleLayout, Shower):
    """A shower whose jets are read from columns, without their constituents."""

    signal: FileList = Field(min_length=1)
    background: FileList = Field(min_length=1)
    cross_sections: (
        dict[str, Annotated[float, Field(gt=0, allow_inf_nan=False)]] | Literal["included"]
    ) = {}
    """In pb, by the pattern of each process's files, or `included` if the weights have them."""

    @field_validator("cross_sections")
    @classmethod
    def _resolve_patterns(cls, value: dict[str, float] | str, info: ValidationInfo) -> object:
        if isinstance(value, str):
            return value
        for pattern in value:
            expand_relative_to_study((pattern,), info)
        directory = (info.context or {}).get("directory")
        return {
            str(directory.absolute() / key) if directory and not is_url(key) else key: cross_section
            for key, cross_section in value.items()
        }


class WeightShower(Shower):
    """The jets of the shower `base`, under other weights."""

    base: Name
    weight: str | None = Field(None, coerce_numbers_to_str=True)
    """A branch or a HepMC weight that replaces the base's weight."""
    weight_factor: str | None = None
    """A branch that multiplies it."""

    @model_validator(mode="after")
    def _check_one_weight(self) -> Self:
        if (self.weight is None) == (self.weight_factor is None):
            raise ValueError("give either `weight` or `weight_factor`")
        return self

    def apply_weight(self, base: Shower) -> Shower:
        """Return `base` with this shower's weight. Raise `ValueError` if it has no such weights."""
        if not isinstance(base, FileShower | NtupleShower):
            raise ValueError("only a shower from your own files has other weights")  # noqa: TRY004
        if self.weight_factor and base.weight_factor:
            raise ValueError("it has a `weight_factor` already")
        changes: dict[str, object] = {key: getattr(self, key) for key in Shower.model_fields}
        changes["weight_factor"] = self.weight_factor
        if isinstance(base, NtupleShower) and self.weight:
            changes["jet_columns"] = base.jet_columns | {"weight": self.weight}
        elif isinstance(base, FileShower) and self.weight:
            changes["weight"] = self.weight
            changes["columns"] = base.columns and base.columns.model_copy(update={"weight": None})
        return base.model_copy(update=changes)
