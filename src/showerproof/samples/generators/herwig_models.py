"""Herwig's shower and hadronisation models: everything in which they differ."""

from typing import Literal, NamedTuple

__all__ = ["HERWIG_MODELS", "STRING_MODEL", "HerwigModel", "HerwigModelName"]

HerwigModelName = Literal["angular", "dipole"]


class HerwigModel(NamedTuple):
    """A change to the card of the angular-ordered shower with cluster hadronisation."""

    lines: tuple[str, ...]
    tune: str
    citations: tuple[str, ...] = ()
    unused_pattern: str = "$"
    """The settings that it makes ineffective, although the run still loads their objects."""


_HANDLER = "/Herwig/EventHandlers/Handler"
_DIPOLE_HANDLER = "/Herwig/DipoleShower/DipoleShowerHandler"

HERWIG_MODELS: dict[str, HerwigModel] = {
    "angular": HerwigModel((), "Herwig's default"),
    "dipole": HerwigModel(
        lines=(
            f"set {_HANDLER}:CascadeHandler {_DIPOLE_HANDLER}",
            f"set {_DIPOLE_HANDLER}:MaxPtIsMuF Yes",
            f"set {_DIPOLE_HANDLER}:RestrictPhasespace Yes",
            "read snippets/Dipole_AutoTunes_gss.in",
            # The five-flavour scheme takes incoming b quarks, but its massless b quarks make four
            # times as many dijet events contain two B hadrons.
            "read snippets/DipoleShowerFourFlavours.in",
        ),
        tune="Dipole_AutoTunes_gss, four flavours",
        citations=("Platzer:2009jq",),
        unused_pattern=r"/Herwig/Shower/(?!AlphaQCDISR|AlphaQED)",
    ),
}

STRING_MODEL = HerwigModel(
    lines=(f"set {_HANDLER}:HadronizationHandler NULL", f"set {_HANDLER}:DecayHandler NULL"),
    tune="Pythia's strings and decays with Monash 2013, untuned for this shower",
    citations=("Bierlich:2022pfr", "Skands:2014pea"),
    unused_pattern=(
        r"/Herwig/(Hadronization|Decays)/|.*->"
        r"|.*:(Stable|MaxLifeTime|HadronizationHandler|DecayHandler)$"
    ),
)
