"""Checks of a study against the installed software, which run before any task."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from showerproof.errors import InputError, WorkError
from showerproof.file_lists import expand_patterns
from showerproof.jets.settings import FLAVOUR, Selection
from showerproof.models.taggers.inputs import TaggerInputs
from showerproof.processors.settings import DEFAULT_OBSERVABLES, Measurement
from showerproof.run.study.settings import Study
from showerproof.samples.processes.higgs_qcd import HiggsQcd
from showerproof.samples.readers.reference import REFERENCE_PROCESS
from showerproof.user_code.references import check_user_code

__all__ = ["check_detector", "check_generators", "check_measurement", "check_study"]

_RESERVED_COLUMNS = r"event|hard_event|weight|file|lund_plane|(image|particle|constituent|score)_.*"
_RESERVED_NTUPLE_COLUMNS = r"event|label|fold|score|lund_plane|image_.*"


def check_study(study: Study) -> None:
    """Raise `InputError` for unused settings, unknown observables, missing code or unfit inputs."""
    _check_process_is_used(study)
    if study.ntuple_showers:
        _check_ntuples(study)
    for name, generator in study.generated.items():
        with _add_key_to_errors(f"showers.{name}"):
            generator.check_process(study.process)
    _check_excluded_events(study)
    if study.detector:
        _check_detector_applies(study)
    measurement = study.measurement
    _check_user_observables(measurement)
    _check_cut_names(measurement)
    for name, tagger in study.models.items():
        with _add_key_to_errors(f"models.{name}.inputs"):
            _check_inputs(tagger.get_inputs(), measurement)
        with _add_key_to_errors(f"models.{name}", separator="."):
            tagger.check_measurement(measurement)
        for reference in tagger.list_code_references():
            with _add_key_to_errors(
                f"models.{name}" + ".factory" * (reference == tagger.code_reference)
            ):
                check_user_code(reference)


def check_measurement(measurement: Measurement) -> None:
    """Raise `InputError` for an unknown observable, a reserved name, or missing code."""
    _check_observable_names(set(measurement.observables))
    _check_user_observables(measurement)
    _check_cut_names(measurement)


def check_generators(study: Study, shower_names: Iterable[str]) -> None:
    """Raise `InputError` if the hard process or one of these generated showers cannot run."""
    for name in shower_names:
        if not study.process.signal:
            study.process.compute_hard_range(study.selection)
        with _add_key_to_errors(f"showers.{name}"):
            study.generated[name].check_settings()


def check_detector(study: Study) -> None:
    """Raise `InputError` if the study has a detector that cannot run."""
    if detector := study.get_detector():
        from showerproof.samples.detector_step import check_card

        with _add_key_to_errors("detector"):
            check_card(detector)


def _check_detector_applies(study: Study) -> None:
    for name in study.references | study.ntuple_showers:
        raise InputError(f"detector: it needs whole events, but {name} has only selected jets")
    for name, tagger in study.models.items():
        if truth_names := {"n_b_hadrons", FLAVOUR} & {*tagger.get_inputs().observables}:
            raise InputError(
                f"models.{name}.inputs: {min(truth_names)} comes from the generator, so a tagger "
                "cannot have it behind a detector"
            )


def _check_excluded_events(study: Study) -> None:
    for test, baseline, _ in study.shift_settings.comparisons:
        for name, other in (test, baseline), (baseline, test):
            if name in study.showers_without_incoming_b and (
                other not in study.showers_of_common_events
            ):
                raise InputError(
                    f"showers.{test}.baseline: {name} leaves out the hard events with an incoming "
                    f"b quark, which cannot be identified in {other}. Compare {name} with a shower "
                    "of the same hard events"
                )


def _check_process_is_used(study: Study) -> None:
    process = study.process
    # A process with defaults of its own also describes the user's events.
    has_effect = process.default_selection != Selection() and not study.ntuple_showers
    name_only = (
        type(process)(name=process.name) if has_effect and not study.references else HiggsQcd()
    )
    if not study.generated and process not in (name_only, REFERENCE_PROCESS):
        source = (
            "the reference sample is H -> bb and QCD" if study.references else "none is generated"
        )
        raise InputError(f"process: it applies to generated showers, but {source}; remove the key")
    if process.signal and (process.pt or process.name != name_only.name):
        key = "pt" if process.pt else "name"
        raise InputError(f"process.{key}: it has no effect on LHE files; remove the key")


def _check_cut_names(measurement: Measurement) -> None:
    with _add_key_to_errors("selection.cuts"):
        if names := tuple(measurement.selection.cuts):
            _check_inputs(TaggerInputs(names), measurement)


def _check_inputs(inputs: TaggerInputs, measurement: Measurement) -> None:
    if not measurement.stored:
        _check_observable_names(set(inputs.observables) - measurement.own.keys())
    elif not inputs.observables:
        raise InputError("it needs the constituents, which jet_columns do not have")
    elif missing := [name for name in inputs.observables if name not in measurement.stored]:
        raise InputError(
            f"jet_columns lacks {', '.join(missing)}; it has {', '.join(measurement.stored)}"
        )


def _check_ntuples(study: Study) -> None:
    """Raise `InputError` for a setting that needs constituents, or a column that is not mapped."""
    first_name, first = next(iter(study.ntuple_showers.items()))
    for name in study.showers:
        shower = study.ntuple_showers.get(name)
        if not shower or {*shower.observables} != {*first.observables}:
            raise InputError(
                f"showers.{name}: it must have jet_columns with the same keys as {first_name}, "
                "since jets from other sources would not be comparable"
            )
        paths = {*shower.signal, *shower.background}
        for pattern in shower.cross_sections if isinstance(shower.cross_sections, dict) else ():
            if paths.isdisjoint(expand_patterns((pattern,), Path())):
                raise InputError(
                    f"showers.{name}.cross_sections: {pattern} matches none of its files"
                )
    for name in first.observables:
        if not re.fullmatch(r"[A-Za-z]\w{0,59}", name, re.ASCII) or re.fullmatch(
            _RESERVED_NTUPLE_COLUMNS, name
        ):
            raise InputError(
                f"showers.{first_name}.jet_columns: {name!r} cannot name an observable"
            )
    for key in "observables", "jets", "images", "particles", "generation", "jets_per_class":
        if getattr(study, key) != Study.model_fields[key].default:
            raise InputError(f"{key}: it has no effect on ready-made jets; remove the key")
    selection = study.selection
    if selection.needs_match:
        raise InputError(
            "selection.truth_match: ready-made jets have no event record; remove the key"
        )
    for key, name, is_used in (
        ("mass", "mass", selection.mass != (0, math.inf)),
        ("b_hadrons", "n_b_hadrons", selection.b_hadrons),
        ("max_rapidity", "rapidity", selection.max_rapidity),
    ):
        if is_used and name not in first.observables:
            raise InputError(f"selection.{key}: jet_columns must map `{name}` for this cut")


def _check_user_observables(measurement: Measurement) -> None:
    for name, reference in measurement.own.items():
        from showerproof.jets.observables import is_observable

        with _add_key_to_errors(f"observables.{name}"):
            if is_observable(name) or re.fullmatch(_RESERVED_COLUMNS, name):
                raise InputError("that name is built in; choose another")
            check_user_code(reference)


def _check_observable_names(names: set[str]) -> None:
    for name in sorted(names - set(DEFAULT_OBSERVABLES)):
        from showerproof.jets.observables import get_observable

        get_observable(name)


@contextmanager
def _add_key_to_errors(key_path: str, separator: str = ": ") -> Iterator[None]:
    try:
        yield
    except (InputError, WorkError) as error:
        raise InputError(f"{key_path}{separator}{error}") from error
