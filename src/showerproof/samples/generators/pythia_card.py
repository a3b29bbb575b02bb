"""The configuration of a Pythia shower, and the check that each of the user's lines took effect."""

import math
import re
from collections.abc import Collection, Iterator, Sequence

import pythia8mc

from showerproof.errors import InputError
from showerproof.samples.generators.parton_densities import (
    BUILT_IN_PDF,
    create_missing_pdf_error,
    find_pdf_grid,
)
from showerproof.samples.generators.pythia_lines import (
    PythiaLine,
    check_line_applies,
    parse_pythia_lines,
)
from showerproof.samples.generators.pythia_models import PYTHIA_MODELS, PythiaModel
from showerproof.samples.generators.setting_errors import (
    DECAYED_PARTICLE_REASON,
    HARD_PROCESS_REASON,
    SHOWER_MODEL_REASON,
    VARIATION_REASON,
    reject_setting,
)
from showerproof.samples.generators.variations import Variation
from showerproof.samples.hard_setup import HardSetup
from showerproof.samples.pythia_setup import (
    PYTHIA_COLOUR_TYPES,
    apply_pythia_settings,
    configure_pythia,
    find_pythia_file,
)

__all__ = ["check_settings_in_effect", "configure_shower", "list_event_settings"]

# These are the differences between the variation Var1+ of the A14 tune and its central values.
_UNDERLYING_EVENT_STEPS = {
    "MultipartonInteractions:alphaSvalue": 0.005,
    "ColourReconnection:range": 0.02,
}
# These settings start each shower at the scale that the LHE event declares.
_POWHEG_SETTINGS = [f"{name}:pTmaxMatch = 1" for name in ("SpaceShower", "TimeShower", "Vincia")]
# These are from the page "aMC@NLO Matching" of Pythia's manual, with global recoil only in the
# first emission of a Born-like event.
_MC_AT_NLO_SETTINGS = [
    *(
        f"{name}:{setting}"
        for name in ("SpaceShower", "TimeShower")
        for setting in ("pTmaxMatch = 1", "pTmaxFudge = 1", "MEcorrections = off")
    ),
    "TimeShower:globalRecoil = on",
    "TimeShower:globalRecoilMode = 2",
    "TimeShower:limitPTmaxGlobal = on",
    "TimeShower:nMaxGlobalRecoil = 1",
    "TimeShower:nMaxGlobalBranch = 1",
    "TimeShower:weightGluonToQuark = 1",
]
# With abortIfVeto, `pythia.next` returns after a veto, so the next event gets its own seed.
_FIXED_SETTINGS = "Beams:frameType = 4", "Check:abortIfVeto = on"
_SHOWER_FLAGS_AMONG_PROCESSES = (
    *(
        f"HiddenValley:{name}"
        for name in ("FSR", "fragment", "setLambda", "separateFlav", "doKinMix")
    ),
    "SUSYResonance:3BodyMatrixElement",
)
_BOOLEANS = {
    **dict.fromkeys(("on", "true", "yes", "ok", "1"), True),
    **dict.fromkeys(("off", "false", "no", "0"), False),
}
_PARTICLE_PROPERTIES = {
    name.lower(): name
    for name in ("mayDecay", "isResonance", "isVisible", "doForceWidth", "m0", "mWidth", "tau0")
}


def configure_shower(
    model_name: str,
    pdf: str | None,
    user_settings: Sequence[str],
    setup: HardSetup | None = None,
    variation: Variation | None = None,
) -> pythia8mc.Pythia:
    """Return an uninitialised Pythia. Raise `InputError` for a line that it would misread."""
    model, lines = PYTHIA_MODELS[model_name], list(parse_pythia_lines(user_settings))
    pythia = configure_pythia([*_list_model_settings(model, lines), *list_event_settings(setup)])
    model_number = pythia.mode("PartonShowers:model")
    for line in lines:
        check_line_applies(line, model.family)
        _parse_value(pythia, line)
        if pdf and line.key == "pdf:pset":
            line.reject("conflicts with the key `pdf`")
        if line.key == "pdf:pset" and line.value.lower().startswith("lhapdf"):
            line.reject("needs a plugin that this Pythia lacks; name the set in the key `pdf`")
    for text in user_settings:
        apply_pythia_settings(pythia, [text])
        if _has_hard_process(pythia):
            reject_setting(text, HARD_PROCESS_REASON)
        is_sector = model_name == "vincia-global" and pythia.flag("Vincia:sectorShower")
        if pythia.mode("PartonShowers:model") != model_number or is_sector:
            reject_setting(text, SHOWER_MODEL_REASON)
    # A tune also selects a parton density, so `pdf` follows the user's lines.
    if pdf and pdf != BUILT_IN_PDF:
        if not (grid := find_pdf_grid(pdf)):
            raise create_missing_pdf_error(pdf)
        pythia.settings.word("PDF:pSet", f"LHAGrid1:{grid}")
    apply_pythia_settings(pythia, _FIXED_SETTINGS)
    check_settings_in_effect(pythia, user_settings)
    if variation:
        _apply_variation(pythia, model, variation, lines)
    return pythia


def check_settings_in_effect(
    pythia: pythia8mc.Pythia, user_settings: Sequence[str], decayed_ids: Collection[int] = ()
) -> None:
    """Raise `InputError` unless Pythia has the last value that the user gave to each key.

    `decayed_ids` are the particles whose masses and decays the hard events already contain.
    """
    for line in {line.key: line for line in parse_pythia_lines(user_settings)}.values():
        if line.key.partition(":")[0] in map(str, decayed_ids):
            line.reject(DECAYED_PARTICLE_REASON)
        expected, actual = _parse_value(pythia, line), _read_value(pythia, line)
        if expected is not None and not math.isclose(expected, actual or 0, rel_tol=1e-6):
            line.reject(
                f"does not take effect: Pythia uses {actual}. The value is out of range, or is "
                "overwritten by a later tune or at initialisation"
            )


def _has_hard_process(pythia: pythia8mc.Pythia) -> bool:
    """Return whether a process is switched on. Pythia's own test also counts some shower flags."""
    enabled_flags = list(filter(pythia.flag, _SHOWER_FLAGS_AMONG_PROCESSES))
    apply_pythia_settings(pythia, (f"{flag} = off" for flag in enabled_flags))
    has_process: bool = pythia.settings.hasHardProc()
    apply_pythia_settings(pythia, (f"{flag} = on" for flag in enabled_flags))
    return has_process


def _apply_variation(
    pythia: pythia8mc.Pythia, model: PythiaModel, variation: Variation, lines: Sequence[PythiaLine]
) -> None:
    """Vary the values that the tune has set. Raise `InputError` if a user's line sets one."""
    switch = {"fsr": "FSR", "isr": "ISR", "ue": "MPI"}[variation.component]
    if not (pythia.flag(f"PartonLevel:{switch}") and pythia.flag("PartonLevel:all")):
        raise InputError(f"variation: it has no effect, since the settings turn {switch} off")
    if variation.component == "ue":
        steps = _UNDERLYING_EVENT_STEPS.items()
        values = {key: pythia.parm(key) + variation.sign * step for key, step in steps}
    else:
        factor = variation.scale_factor**model.scale_power
        values = {key: pythia.parm(key) * factor for key in model.scale_keys[variation.component]}
    for line in lines:
        if line.key in map(str.lower, values):
            line.reject(VARIATION_REASON)
    apply_pythia_settings(pythia, (f"{key} = {value}" for key, value in values.items()))


def _list_model_settings(model: PythiaModel, user_lines: Sequence[PythiaLine]) -> list[str]:
    if model.family != "dire" or any(line.key == "dire:tune" for line in user_lines):
        return list(model.lines)
    # Dire would load its tune at initialisation, and so overwrite the user's lines.
    return [*model.lines, "Dire:Tune = 0", *find_pythia_file("Dire.cmnd").read_text().splitlines()]


def list_event_settings(setup: HardSetup | None) -> Iterator[str]:
    """Yield the lines for the matching scheme and the new particles of some hard events."""
    if setup is None:
        return
    if setup.is_powheg:
        yield from _POWHEG_SETTINGS
    if setup.matched_shower:
        yield from _MC_AT_NLO_SETTINGS
        yield f"TimeShower:nPartonsInBorn = {setup.born_parton_count}"
    for particle in setup.new_particles:
        pdg = particle.pdg
        if not particle.is_in_pythia:
            yield (
                f"{pdg}:new = X{pdg} {f'X{pdg}bar' if particle.has_antiparticle else 'void'} "
                f"{particle.spin_states} {particle.three_charge} "
                f"{PYTHIA_COLOUR_TYPES.get(particle.colour, 0)} {particle.mass}"
            )
        if particle.fate == "stable":
            yield f"{pdg}:mayDecay = off"


def _read_value(pythia: pythia8mc.Pythia, line: PythiaLine) -> float | None:
    """Return the current value of a Boolean or numeric setting, or None for any other."""
    pdg, _, name = line.key.partition(":")
    value: float | None = None
    if pdg.isdigit() and name in _PARTICLE_PROPERTIES:
        value = getattr(pythia.particleData, _PARTICLE_PROPERTIES[name])(int(pdg))
    for kind in "flag", "mode", "parm":
        if getattr(pythia.settings, f"is{kind.title()}")(line.key):
            value = getattr(pythia, kind)(line.key)
    return value


def _parse_value(pythia: pythia8mc.Pythia, line: PythiaLine) -> float | None:
    """Return the Boolean or number that `line` sets, or None if its key has another type."""
    text, current = line.value.lower(), _read_value(pythia, line)
    if "=" in text:
        line.reject("contains several settings, of which Pythia reads only the first")
    if line.key.endswith(":onmode") and text not in (*_BOOLEANS, "2", "3"):
        line.reject("needs the value on, off, 2 or 3")
    if re.fullmatch(r"\d+:o(n|ff)(pos|neg)?if\w+", line.key) and re.search(r"[^-\d\s]", text):
        line.reject("needs PDG IDs that are separated by spaces")
    if current is None:
        return None
    if isinstance(current, bool):
        if text not in _BOOLEANS:
            line.reject("needs the value on or off; Pythia reads any other as off")
        return _BOOLEANS[text]
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", text):
        line.reject("needs one number, with a decimal point and no unit")
    return float(text)
