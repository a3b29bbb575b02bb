"""`results.json`: the study that was last trained in a directory, and where its results are."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pydantic import Field, ValidationError

from showerproof.analysis.results.sizing import Sizing
from showerproof.analysis.statistics.settings import ShiftSettings, VerdictSettings
from showerproof.errors import InputError
from showerproof.jets.settings import PAPER_FEATURES
from showerproof.models.rows import MatrixLayout
from showerproof.models.sizes import SampleSize
from showerproof.processors.settings import Measurement
from showerproof.samples.labels import Label
from showerproof.samples.showers import ShowerDescription
from showerproof.settings import Settings

__all__ = [
    "RESULT_INDEX_FILE",
    "ExcludedEvents",
    "ResultIndex",
    "SampleFiles",
    "SampleOrigin",
    "StudyDescription",
    "read_result_index",
]

RESULT_INDEX_FILE = "results.json"
_FORMAT = 1
_COMMON_NOUNS = "Signal", "Background", "Top", "Quark", "Gluon"

SampleFiles = dict[str, dict[Label, list[Path]]]
"""Files by shower and class, relative to the output directory."""


class SampleOrigin(NamedTuple):
    """What it took to make one class of one shower. Unknown values are None."""

    generated_weight: float | None = None
    generated_size: float | None = None
    """The effective number of generated events."""
    cpu_seconds_per_jet: float | None = None


class ExcludedEvents(NamedTuple):
    """The hard events of one sample that have an incoming b quark."""

    id_file: Path
    remaining_weight: float
    remaining_size: float
    """The effective number of the other generated events."""


class StudyDescription(Settings):
    """The facts about a study that are needed to read and to present its results."""

    layout: MatrixLayout
    measurement: Measurement
    verdict: VerdictSettings
    shifts: ShiftSettings
    showers: dict[str, ShowerDescription]
    class_names: dict[Label, str]
    features: tuple[str, ...] = PAPER_FEATURES
    """The default inputs of the models."""
    compare_with_paper: bool
    generated_showers: tuple[str, ...]
    reference_showers: tuple[str, ...]
    showers_without_incoming_b: tuple[str, ...] = ()
    detector: str | None = None
    audit_fraction: float
    assumptions: dict[str, str]
    """By model, a sentence that qualifies its results."""
    notes: tuple[str, ...]
    """Sentences that the showers ask the report to show."""
    text: str
    """The study as YAML, with every default written out."""

    @property
    def class_nouns(self) -> dict[Label, str]:
        """The names of the classes within a sentence."""
        return {c: n.lower() if n in _COMMON_NOUNS else n for c, n in self.class_names.items()}


class ResultIndex(Settings):
    """The stored results of one study. Paths are relative to the output directory."""

    format: int = Field(_FORMAT, le=_FORMAT)
    study: StudyDescription
    jet_tables: SampleFiles
    score_files: dict[str, SampleFiles]
    """By model."""
    histogram_file: Path
    summary_directory: Path
    sample_sizes: dict[str, dict[Label, SampleSize]] = {}
    """By shower and class."""
    sample_origins: dict[str, dict[Label, SampleOrigin]] = {}
    excluded_events: dict[str, dict[Label, ExcludedEvents]] = {}
    sizing: Sizing | None = None

    def is_restricted(self, shower: str, partner: str) -> bool:
        """Return whether a comparison with `partner` leaves out some events of `shower`."""
        return shower in self.excluded_events and partner in self.study.showers_without_incoming_b

    def count_smallest_sample(self, showers: Iterable[str]) -> int:
        """Return the lowest number of jets in any class of `showers`."""
        return min(size.jet_count for name in showers for size in self.sample_sizes[name].values())


def read_result_index(output_directory: Path) -> ResultIndex | None:
    """Read `results.json`, or return None if there is none."""
    path = output_directory / RESULT_INDEX_FILE
    try:
        return ResultIndex.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError as error:
        cause = error.errors()[0]["msg"]
        raise InputError(f"{path}: the file is corrupt or too new: {cause}") from error
