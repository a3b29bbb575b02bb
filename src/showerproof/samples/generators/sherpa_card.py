"""Sherpa's run card for each built-in process."""

from typing import NamedTuple

from showerproof.errors import InputError
from showerproof.samples.generators.variations import Variation
from showerproof.samples.labels import Label
from showerproof.samples.processes.base import Process
from showerproof.samples.processes.hard_range import BIAS_POWER, HardRange
from showerproof.samples.programs import Program

__all__ = ["SHERPA", "build_sherpa_card", "check_process", "list_variation_options"]

SHERPA = Program("Sherpa", "Sherpa")

# The error of the integral decides only how efficiently events are unweighted.
_CARD_TEMPLATE = """\
(run){{
  BEAM_1 2212; BEAM_ENERGY_1 {beam_energy};
  BEAM_2 2212; BEAM_ENERGY_2 {beam_energy};
  ME_SIGNAL_GENERATOR Comix;
  EVENT_GENERATION_MODE Unweighted;
  ERROR 0.02; FINISH_OPTIMIZATION Off;
  SCALES VAR{{MPerp2(p[2])}};
  HEPMC_USE_NAMED_WEIGHTS 1;
  {decays}
}}(run)
(processes){{
  Process 93 93 -> {final_state};
  Order {orders};
  {bias}
  End process;
}}(processes)
(selector){{
  PT {first_particle} {lower} {upper};
}}(selector)
"""
_COUPLING_FACTORS = {"fsr": ("CSS_FS_AS_FAC", 1.0), "isr": ("CSS_IS_AS_FAC", 0.5)}
"""The settings that multiply the squared scale of the coupling, and their defaults."""


class _Channel(NamedTuple):
    final_state: str
    """PDG IDs, where 93 is any parton and 94 any quark."""
    orders: str
    """Those of the strong and of the electroweak coupling."""
    resonances: tuple[int, ...] = ()
    decays: tuple[str, ...] = ()
    """The only decays of the W or Z boson, in the order of Sherpa's decay table."""


_W_TO_QUARKS = "24,2,-1", "24,4,-3", "-24,-2,1", "-24,-4,3"
_Z_TO_QUARKS = tuple(f"23,{pdg},-{pdg}" for pdg in range(1, 6))
_Z_TO_NEUTRINOS = tuple(f"23,{pdg},-{pdg}" for pdg in (12, 14, 16))
_DIJETS = _Channel("93 93", "(2,0)")
_CHANNELS: dict[str, dict[Label, _Channel]] = {
    "top-qcd": {"signal": _Channel("6 -6", "(2,0)", (6, 24), _W_TO_QUARKS), "background": _DIJETS},
    "w-qcd": {"signal": _Channel("24 -24", "(0,2)", (24,), _W_TO_QUARKS), "background": _DIJETS},
    "z-qcd": {"signal": _Channel("23 23", "(0,2)", (23,), _Z_TO_QUARKS), "background": _DIJETS},
    "quark-gluon": {
        "signal": _Channel("23 94", "(1,1)", (23,), _Z_TO_NEUTRINOS),
        "background": _Channel("23 21", "(1,1)", (23,), _Z_TO_NEUTRINOS),
    },
}


def check_process(process: Process) -> None:
    """Raise `InputError` unless Sherpa can make the hard events of `process`."""
    if process.signal:
        raise InputError("Sherpa 2 cannot read LHE files; shower them with Pythia or Herwig")
    if process.name not in _CHANNELS:
        reason = ""
        if process.resonance == 25:
            reason = ", since it lacks the top loop that shapes the Higgs boson's pT spectrum"
        names = ", ".join(_CHANNELS)
        raise InputError(f"Sherpa cannot make the process {process.name}{reason}. It makes {names}")


def build_sherpa_card(process_name: str, label: Label, energy: float, hard_range: HardRange) -> str:
    """Return the card of one class, with the bias that Pythia's hard events have."""
    channel, decays, bias = _CHANNELS[process_name][label], [], ""
    if channel.resonances:
        # An outgoing particle must have no width. Its decay then smears its mass.
        decays = ["HARD_DECAYS On; HDH_BR_WEIGHTS 0;"]
        decays += [f"STABLE[{pdg}] 0; WIDTH[{pdg}] 0;" for pdg in channel.resonances]
        decays += [f"HDH_STATUS[{decay}] 2;" for decay in channel.decays]
    if hard_range.is_biased:
        ratio = f"min(PPerp(p[2])/{hard_range.bias_reference_pt},1)"
        bias = f"Enhance_Function VAR{{pow({ratio},{BIAS_POWER})}};"
    return _CARD_TEMPLATE.format(
        beam_energy=energy / 2,
        decays="\n  ".join(decays),
        final_state=channel.final_state,
        orders=channel.orders,
        bias=bias,
        first_particle=channel.final_state.split()[0],
        lower=hard_range.lower,
        upper=min(hard_range.upper, energy),
    )


def list_variation_options(variation: Variation | None) -> list[str]:
    """Return the arguments for Sherpa's command line. They change none of its grids."""
    if not variation:
        return []
    key, default = _COUPLING_FACTORS[variation.component]
    return [f"{key}={default * variation.scale_factor**2}"]
