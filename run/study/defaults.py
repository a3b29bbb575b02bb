"""The defaults that a study's process gives to its other sections."""

from collections.abc import Iterable
from typing import TypeVar, cast

from showerproof.jets.settings import PAPER_FEATURES, Selection
from showerproof.models.taggers.base import Tagger
from showerproof.samples.generators.base import Generator
from showerproof.samples.processes.base import Process
from showerproof.samples.showers import Shower
from showerproof.settings import Settings

__all__ = ["fill_defaults", "fill_inputs", "fill_selection"]

S = TypeVar("S", bound=Settings)


def fill_defaults(settings: S, defaults: S) -> S:
    """Return `settings` with `defaults` for the keys that are unset, and which stay unset."""
    set_keys = settings.model_fields_set
    values = dict(defaults) | {key: getattr(settings, key) for key in set_keys}
    return cast("S", type(settings).model_construct(set(set_keys), **values))


def fill_selection(selection: Selection, process: Process, showers: Iterable[Shower]) -> Selection:
    """Match the signal jets of a built-in resonance, unless two B hadrons already identify them."""
    selection = fill_defaults(selection, process.default_selection)
    is_built_in = not process.signal and all(isinstance(shower, Generator) for shower in showers)
    if process.resonance and is_built_in and selection.b_hadrons < 2:
        selection = fill_defaults(
            selection, selection.model_copy(update={"truth_match": "contained"})
        )
    if selection.resonance and not selection.needs_match:
        raise ValueError("`resonance` has no effect without `truth_match`")
    return selection


def fill_inputs(tagger: Tagger, process: Process) -> Tagger:
    """Give the process's features to a model that would train on the paper's by default."""
    has_default_inputs = "inputs" not in tagger.model_fields_set and tagger.trains
    if has_default_inputs and getattr(tagger, "inputs", None) == PAPER_FEATURES != process.features:
        return tagger.model_copy(update={"inputs": process.features})
    return tagger
