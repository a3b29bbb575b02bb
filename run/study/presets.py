"""The studies that come with the package."""

from collections.abc import Iterable
from pathlib import Path

from showerproof.engine.directory import STUDY_FILE, has_status
from showerproof.errors import InputError
from showerproof.run.study.settings import Study
from showerproof.run.study.study_file import read_study
from showerproof.spelling import suggest_name

__all__ = ["PRESETS", "is_output_directory", "load_study", "preset_text"]

_DIRECTORY = Path(__file__).parent.with_name("presets")
PRESETS = {path.stem: path for path in sorted(_DIRECTORY.glob("*.yaml"))}
_TEMPLATES = {path.stem: path for path in sorted(_DIRECTORY.glob("templates/*.yaml"))}
"""Studies that need the user's files, and so can only be printed."""


def preset_text(name: str) -> str:
    """Return the study file of a preset or a template, with its comments."""
    paths = PRESETS | _TEMPLATES
    if name not in paths:
        raise InputError(f"there is no preset {name!r}; {suggest_name(name, paths)}")
    return paths[name].read_text(encoding="utf-8")


def is_output_directory(source: str | Path) -> bool:
    """Return whether the argument of a command is an output directory, and not a preset's name."""
    return str(source) not in PRESETS and has_status(Path(source))


def load_study(source: str | Path, overrides: Iterable[str] = ()) -> Study:
    """Return the study of a YAML file, preset or output directory, with `key=value` overrides."""
    path = Path(source, STUDY_FILE) if is_output_directory(source) else Path(source)
    if not path.is_file() and str(source) in PRESETS:
        return read_study(PRESETS[str(source)], overrides, directory=Path())
    if not path.exists() and not path.suffix:
        raise InputError(f"{source}: no such file or preset; {suggest_name(source, PRESETS)}")
    return read_study(path, overrides)
