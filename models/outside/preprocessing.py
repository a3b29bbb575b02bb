"""The input tensors that a `preprocess.json` from weaver or CMS describes."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from showerproof.arrays import Floats, Ints, compute_offsets
from showerproof.errors import InputError
from showerproof.models.outside.builders import TensorBuilder, Tensors
from showerproof.models.outside.particle_variables import VARIABLES, ParticleKinematics
from showerproof.user_code.execution import load_user_code, run_user_code

__all__ = ["PreprocessBuilder"]

_MAX_LENGTH = 10_000
_MIN_TRIMMED_LENGTH = 24
"""ParticleNet needs more particles than its 16 neighbours."""
_LENGTH_STEP = 2


class _Scaling(BaseModel):
    median: float | None = 0
    norm_factor: float = 1
    replace_inf_value: float = 0
    lower_bound: float = -math.inf
    upper_bound: float = math.inf
    pad: float = 0


class _Group(BaseModel):
    """One input tensor."""

    var_names: list[str] = Field(min_length=1)
    var_infos: dict[str, _Scaling]
    var_length: int | None = Field(None, ge=1, le=_MAX_LENGTH)
    min_length: int = Field(1, ge=0, le=_MAX_LENGTH)
    max_length: int = Field(_MAX_LENGTH, ge=1, le=_MAX_LENGTH)

    def compute_lengths(self, counts: Ints, is_trimmed: bool) -> Ints:
        if not self.var_length:
            return np.clip(counts, self.min_length, self.max_length)
        # One padded entry remains, since a maximum over the particles may include the padding.
        trimmed = np.maximum((counts // _LENGTH_STEP + 1) * _LENGTH_STEP, _MIN_TRIMMED_LENGTH)
        return (
            np.minimum(trimmed, self.var_length)
            if is_trimmed
            else np.full(len(counts), self.var_length)
        )


class _Names(BaseModel):
    input_names: list[str] = Field(min_length=1)
    output_names: list[str] | dict[str, Any] = []
    flav_names: list[str] = []


class PreprocessBuilder(TensorBuilder):
    """Makes tensors of shape (jets, variables, particles), with the hardest particle first."""

    batch_size = 4

    def __init__(
        self, input_ranks: Mapping[str, int], path: str, variables: Mapping[str, float | str]
    ) -> None:
        super().__init__(input_ranks)
        try:
            content = TypeAdapter(dict[str, Any]).validate_json(Path(path).read_text("utf-8-sig"))
            self._names = _Names.model_validate(content)
            names = input_ranks or self._names.input_names
            self._groups = TypeAdapter(dict[str, _Group]).validate_python(
                {n: content.get(n) for n in names}
            )
        except ValidationError as error:
            location, cause = error.errors()[0]["loc"], error.errors()[0]["msg"]
            key = ".".join(map(str, location)) or "the file"
            raise InputError(f"{path} does not describe its inputs: {key}: {cause}") from error
        except UnicodeError as error:
            raise InputError(f"{path}: the file is not UTF-8 text") from error
        self._variables = variables
        self.can_trim = any(group.var_length for group in self._groups.values())
        self._check_variables(path)

    def _check_variables(self, path: str) -> None:
        needed = dict.fromkeys(name for group in self._groups.values() for name in group.var_names)
        if missing := [name for name in needed if name not in {*VARIABLES, *self._variables}]:
            raise InputError(
                f"the study cannot supply the variables {', '.join(missing)} of {path}. Define "
                "each under `variables`, as a function or a constant. A constant changes the "
                "tagger, so prefer its stored scores (`showerproof init stored-scores`)"
            )
        if unused := [name for name in self._variables if name not in needed]:
            raise InputError(f"`variables` has {', '.join(unused)}, which it does not read")
        for group in self._groups.values():
            if unscaled := [name for name in group.var_names if name not in group.var_infos]:
                raise InputError(f"{path}: var_infos lacks {', '.join(unscaled)}")

    def list_classes(self) -> Sequence[str]:
        names = self._names.flav_names or self._names.output_names
        if isinstance(names, list):
            return names
        # CMS's mappings have the training targets as keys, which are not the columns.
        has_indices = sorted(map(str, names.values())) == sorted(map(str, range(len(names))))
        return sorted(names, key=lambda name: int(names[name])) if has_indices else ()

    def get_group_keys(self, jets: ak.Array, is_trimmed: bool) -> Ints:
        counts = ak.to_numpy(ak.num(jets))
        # Every length rises with the count, so equal sums imply equal lengths.
        lengths = [group.compute_lengths(counts, is_trimmed) for group in self._groups.values()]
        return np.asarray(np.sum(lengths, axis=0))

    def build_tensors(self, jets: ak.Array, is_trimmed: bool) -> Tensors:
        particles, tensors = ParticleKinematics(jets), {}
        rank = np.arange(len(particles.pt)) - compute_offsets(particles.counts)[particles.jet_index]
        names = {name for group in self._groups.values() for name in group.var_names}
        with np.errstate(divide="ignore", invalid="ignore"):
            values = {name: self._compute_variable(name, jets, particles) for name in sorted(names)}
        for group_name, group in self._groups.items():
            length = group.compute_lengths(particles.counts, is_trimmed).max()
            tensor = np.empty((len(jets), len(group.var_names), length), np.float32)
            is_kept = rank < length
            for index, name in enumerate(group.var_names):
                scaled = _scale_values(
                    values[name][is_kept], group.var_infos[name], name.startswith("part_")
                )
                tensor[:, index] = group.var_infos[name].pad
                tensor[particles.jet_index[is_kept], index, rank[is_kept]] = scaled
            tensors[group_name] = (
                tensor[..., None] if self.input_ranks.get(group_name) == 4 else tensor
            )
        return tensors

    def _compute_variable(self, name: str, jets: ak.Array, particles: ParticleKinematics) -> Floats:
        if name not in self._variables:
            return np.asarray(VARIABLES[name](particles), np.float64)
        definition = self._variables[name]
        if not isinstance(definition, str):
            return np.full(len(particles.pt), definition)
        with run_user_code(definition):
            values = load_user_code(definition)(jets)
            try:
                values = ak.broadcast_arrays(values, jets["px"])[0]
            except ValueError as error:
                raise InputError(
                    f"variables.{name}: expected one value for each constituent or jet. For lists "
                    "of other objects, such as vertices, use an `input_function`"
                ) from error
            return np.asarray(ak.to_numpy(ak.flatten(values), allow_missing=False), np.float64)


def _scale_values(values: Floats, scaling: _Scaling, is_weavers: bool) -> Floats:
    """CMS replaces a value that is not finite before scaling it. weaver clips it, or zeroes NaN."""
    if not is_weavers:
        values = np.where(np.isfinite(values), values, scaling.replace_inf_value)
    scaled = (values - (scaling.median or 0)) * scaling.norm_factor
    return np.asarray(np.nan_to_num(np.clip(scaled, scaling.lower_bound, scaling.upper_bound)))
