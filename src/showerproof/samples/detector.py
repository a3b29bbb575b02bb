"""The detector of a study: a Delphes card, which runs as far as its particle-flow objects."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, ValidationInfo

from showerproof.errors import InputError
from showerproof.file_lists import resolve_single_file
from showerproof.samples.programs import Program
from showerproof.settings import Settings

__all__ = ["DELPHES", "Detector", "DetectorName"]

DELPHES = Program("Delphes", "DelphesHepMC2")

_BUILT_IN_CARDS = {"cms": "delphes_card_CMS.tcl", "atlas": "delphes_card_ATLAS.tcl"}
_MAX_SOURCE_DEPTH = 10
_MAX_CARD_LINES = 200_000
_SOURCE_PATTERN = re.compile(r"\s*source\s+[\"{]?(.*?)[\"}]?\s*")
# Delphes has only a part of Tcl, without lsearch and lrange.
_OUTPUT_TEMPLATE = """
set RandomSeed {seed}
set MaxEvents 0
set SkipEvents 0
set AllModules $ExecutionPath
set ExecutionPath {{}}
foreach Name $AllModules {{
  add ExecutionPath $Name
  if {{$Name == "EFlowMerger"}} break
}}
add ExecutionPath ParticleFlowWriter
module TreeWriter ParticleFlowWriter {{
  add Branch EFlowMerger/eflow PF ParticleFlowCandidate
}}
"""


def _resolve_name(name: str, info: ValidationInfo) -> str:
    if name.lower() in _BUILT_IN_CARDS:
        return name.lower()
    try:
        return resolve_single_file(name, info)
    except ValueError as error:
        raise ValueError(f"expected cms, atlas or the path of a Delphes card: {error}") from error


DetectorName = Annotated[str, AfterValidator(_resolve_name)]
"""`cms`, `atlas`, or the path of a card relative to the study file."""


class Detector(Settings):
    """A card of Delphes, or the user's."""

    name: str

    def get_identity(self) -> dict[str, object]:
        """Identify a user's card by its content, so that an edit makes the events again."""
        return {"card": self.name if self.name in _BUILT_IN_CARDS else self._read_card()}

    def describe(self) -> str:
        """Return the sentence that the report shows."""
        card = _BUILT_IN_CARDS.get(self.name) or Path(self.name).name
        return (
            f"Jets are made of the particle-flow objects of Delphes with {card}, without pile-up "
            "or a jet energy correction. Their truth labels come from the generator."
        )

    def build_card(self, seed: int) -> str:
        """Return a card that needs no other file, and that writes the branch `PF`."""
        return self._read_card() + _OUTPUT_TEMPLATE.format(seed=seed)

    def _read_card(self) -> str:
        """Return the card with the files that it sources. Raise `InputError` if it is invalid."""
        path = Path(self.name)
        if self.name in _BUILT_IN_CARDS:
            # The cards are beside the executable in a source tree, and above it in conda's.
            directories = DELPHES.find_executable().parents[:2]
            paths = [directory / "cards" / _BUILT_IN_CARDS[self.name] for directory in directories]
            path = next(filter(Path.is_file, paths), paths[-1])
        lines = list(islice(_iter_lines(path, path.parent, 0), _MAX_CARD_LINES + 1))
        text = "\n".join(lines)
        if len(lines) > _MAX_CARD_LINES:
            raise InputError(f"{path}: a card may have at most {_MAX_CARD_LINES:,} lines")
        if not re.search(r"^\s*module\s+\w+\s+EFlowMerger\b", text, re.MULTILINE):
            raise InputError(f"{path}: the card has no module EFlowMerger, whose objects make jets")
        if re.search(r"^\s*module\s+PileUpMerger", text, re.MULTILINE):
            raise InputError(
                f"{path}: the card adds pile-up, which would not be subtracted from the jets"
            )
        return text


def _iter_lines(path: Path, top_directory: Path, depth: int) -> Iterator[str]:
    if depth > _MAX_SOURCE_DEPTH:
        raise InputError(f"{path}: `source` is nested more than {_MAX_SOURCE_DEPTH} deep")
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            for line in file:
                if match := _SOURCE_PATTERN.fullmatch(line):
                    yield from _iter_lines(top_directory / match[1], top_directory, depth + 1)
                else:
                    yield line.removesuffix("\n")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
