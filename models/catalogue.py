"""Loading of one stored fit by its directory."""

import json
from pathlib import Path

from pydantic import TypeAdapter

from showerproof.errors import InputError
from showerproof.models.algorithms.training_set import FittedTagger
from showerproof.models.fitting import FORMAT_VERSION, TAGGER_FILE, load_tagger
from showerproof.models.taggers.base import Tagger
from showerproof.models.taggers.registry import AnyTagger
from showerproof.models.trained import INDEX_FILE, load_taggers

__all__ = ["load"]


def load(folder: str | Path) -> FittedTagger:
    """Load the fit in a directory, with the settings that are stored there."""
    directory = Path(folder).resolve()
    description = json.loads((directory / TAGGER_FILE).read_text())
    if description["format"] > FORMAT_VERSION:
        raise InputError(f"{folder}: this tagger was saved by a newer showerproof")
    tagger: Tagger = TypeAdapter(AnyTagger).validate_python(description["settings"])
    # The index of the output directory knows where the user's code is now, and if it has changed.
    for output_directory in directory.parents[2:3] if tagger.code_reference else ():
        if (output_directory / INDEX_FILE).exists():
            entries = load_taggers(output_directory).index.entries
            fit = directory.relative_to(output_directory)
            tagger = next((entry.settings for entry in entries if fit in entry.folds), tagger)
    return load_tagger(tagger, directory)
