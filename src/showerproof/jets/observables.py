"""The registry of built-in observables, looked up by the names that a study uses."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from showerproof.arrays import Floats, Ints
from showerproof.errors import InputError
from showerproof.jets.kinematics import compute_mass
from showerproof.jets.lund_summaries import (
    compute_outer_fraction,
    count_emissions,
    find_nth_hardest,
    find_soft_drop_emission,
    take_per_jet,
)
from showerproof.jets.particles import Jets
from showerproof.jets.settings import FLAVOUR
from showerproof.jets.substructure import Substructure
from showerproof.jets.truth_labels import compute_flavours
from showerproof.spelling import suggest_name

__all__ = ["Observable", "compute_observables", "get_observable", "is_observable"]


class Observable(NamedTuple):
    """An observable's function, axis label and histogram range."""

    compute: Callable[..., Floats | Ints]
    label: str
    histogram_range: tuple[float, float]
    """A range that contains the values of most jets."""


def _make_soft_drop_getter(field_name: str) -> Callable[..., Floats]:
    """Return a function that gets `field_name` of each jet's soft-drop emission."""
    return lambda substructure: take_per_jet(
        getattr(substructure.emissions, field_name), find_soft_drop_emission(substructure.emissions)
    )


def _make_nth_hardest_getter(field_name: str) -> Callable[..., Floats]:
    """Return a function that gets `field_name` of each jet's emission with the n-th largest kt."""
    return lambda substructure, n: take_per_jet(
        getattr(substructure.emissions, field_name), find_nth_hardest(substructure.emissions, n)
    )


_OBSERVABLE_FAMILIES = {
    "pt": Observable(lambda substructure: substructure.axis[:, 0], "Jet $p_T$ [GeV]", (0, 2000)),
    "rapidity": Observable(lambda substructure: substructure.axis[:, 1], "Jet rapidity", (-4, 4)),
    "phi": Observable(lambda substructure: substructure.axis[:, 2], r"Jet $\phi$", (-np.pi, np.pi)),
    "mass": Observable(
        lambda substructure: compute_mass(substructure.jets.p4), "Jet mass [GeV]", (0, 300)
    ),
    "n_b_hadrons": Observable(
        lambda substructure: substructure.jets.b_hadrons.counts, "B hadrons in the jet", (0, 8)
    ),
    FLAVOUR: Observable(
        lambda substructure: compute_flavours(substructure.jets), "Flavour (PDG ID)", (0, 22)
    ),
    "n_constituents": Observable(
        lambda substructure: substructure.jets.constituents.counts, "Constituents", (0, 200)
    ),
    "n_charged": Observable(
        Substructure.count_charged_constituents, "Charged constituents", (0, 100)
    ),
    "ptd": Observable(Substructure.compute_ptd, "$p_T^D$", (0, 1)),
    "tau21": Observable(
        lambda substructure: substructure.compute_tau_ratio(2, 1), r"$\tau_{21}$", (0, 1)
    ),
    "tau32": Observable(
        lambda substructure: substructure.compute_tau_ratio(3, 2), r"$\tau_{32}$", (0, 1)
    ),
    "tau<n>_b<beta>": Observable(
        Substructure.compute_tau, r"$\tau_{<n>}^{(\beta=<beta>)}$", (0, 0.5)
    ),
    "primary<n>_b<beta>": Observable(
        Substructure.compute_primary_tau, r"$T_{<n>}^{(\beta=<beta>)}$", (0, 0.5)
    ),
    "n_emissions": Observable(
        lambda substructure: np.diff(substructure.emissions.offsets), "Primary emissions", (0, 40)
    ),
    "n_emissions_kt<kt>": Observable(
        lambda substructure, kt: count_emissions(
            substructure.emissions, substructure.emissions.kt > kt
        ),
        "Emissions over <kt> GeV",
        (0, 20),
    ),
    "lund_kt<n>": Observable(
        _make_nth_hardest_getter("kt"), "$k_t$ of emission <n> [GeV]", (0, 100)
    ),
    "lund_z<n>": Observable(_make_nth_hardest_getter("z"), "$z$ of emission <n>", (0, 0.5)),
    "lund_delta<n>": Observable(
        _make_nth_hardest_getter("delta"), r"$\Delta$ of emission <n>", (0, 2)
    ),
    "lund_outer": Observable(
        lambda substructure: compute_outer_fraction(substructure.emissions),
        "Outer $p_T$ fraction",
        (0, 0.2),
    ),
    "sd_mass": Observable(_make_soft_drop_getter("mass"), "Soft-drop mass [GeV]", (0, 200)),
    "sd_z": Observable(_make_soft_drop_getter("splitting_fraction"), "Soft-drop $z_g$", (0, 0.5)),
    "sd_delta": Observable(_make_soft_drop_getter("delta"), "Soft-drop $R_g$", (0, 1.5)),
    "e2_b<beta>": Observable(
        lambda substructure, beta: substructure.compute_correlator(2, beta),
        r"$e_2^{(\beta=<beta>)}$",
        (0, 0.3),
    ),
    "e3_b<beta>": Observable(
        lambda substructure, beta: substructure.compute_correlator(3, beta),
        r"$e_3^{(\beta=<beta>)}$",
        (0, 0.03),
    ),
    "c2_b<beta>": Observable(Substructure.compute_c2, r"$C_2^{(\beta=<beta>)}$", (0, 0.7)),
    "d2_b<beta>": Observable(Substructure.compute_d2, r"$D_2^{(\beta=<beta>)}$", (0, 6)),
}
_PARAMETER_PATTERNS = {
    "<n>": r"(?P<n>[1-9]\d?)",
    "<beta>": r"(?P<beta>[1-9](\.\d+)?|0\.\d*[1-9])",
    "<kt>": r"(?P<kt>\d{1,3}(\.\d+)?)",
}


@cache
def get_observable(name: str) -> Observable:
    """Return the observable `name`, such as 'mass' or 'd2_b0.5', with its parameters bound.

    Its `compute` function takes a `Substructure` as the only argument.
    """
    for family, observable in _OBSERVABLE_FAMILIES.items():
        if match := _match_family(family, name):
            return _bind_parameters(observable, match.groupdict())
    raise InputError(f"unknown observable {name!r}; {suggest_name(name, _OBSERVABLE_FAMILIES)}")


def is_observable(name: str) -> bool:
    """Return whether `name` is the name of a built-in observable."""
    return any(_match_family(family, name) for family in _OBSERVABLE_FAMILIES)


def _match_family(family: str, name: str) -> re.Match[str] | None:
    pattern = re.sub(r"<\w+>", lambda placeholder: _PARAMETER_PATTERNS[placeholder[0]], family)
    return re.fullmatch(pattern, name)


def _bind_parameters(family: Observable, parameter_strings: dict[str, str]) -> Observable:
    parameters = {
        key: int(text) if key == "n" else float(text) for key, text in parameter_strings.items()
    }
    label = re.sub(r"<(\w+)>", lambda placeholder: parameter_strings[placeholder[1]], family.label)
    # Values decrease with n: each additional axis or emission accounts for more of the jet.
    lower, upper = family.histogram_range
    histogram_range = lower, upper / parameters.get("n", 1) ** 0.8
    return Observable(
        lambda substructure: family.compute(substructure, **parameters), label, histogram_range
    )


def compute_observables(
    jets: Jets | Substructure, names: Iterable[str]
) -> dict[str, Floats | Ints]:
    """Return one array of per-jet values for each observable in `names`."""
    substructure = Substructure(jets) if isinstance(jets, Jets) else jets
    return {name: get_observable(name).compute(substructure) for name in names}
