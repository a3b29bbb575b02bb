"""Pythia's shower models: everything in which they differ."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

__all__ = ["PYTHIA_MODELS", "PythiaModel", "PythiaModelName"]

PythiaModelName = Literal["simple", "vincia", "vincia-global", "dire"]


class PythiaModel(NamedTuple):
    """One value of the key `shower`."""

    family: str
    """The model whose settings it reads."""
    lines: tuple[str, ...]
    """The settings that select it and its tune. The user cannot change them, except the tune."""
    tune: str
    citations: tuple[str, ...]
    b_test_scale: float
    """In GeV, the evolution scale below which it makes almost no b pairs."""
    event_cost: float
    """In CPU seconds."""
    shard_sizes: tuple[int, int]
    scale_keys: Mapping[str, tuple[str, ...]]
    """For "fsr" and "isr", the settings that multiply the renormalisation scale."""
    scale_power: int
    """The power of the scale that those settings multiply."""


_SIMPLE = PythiaModel(
    family="simple",
    lines=("PartonShowers:model = 1",),
    tune="Monash 2013",
    citations=("Skands:2014pea",),
    b_test_scale=1.8,
    event_cost=0.013,
    shard_sizes=(200, 25_000),
    scale_keys={"fsr": ("TimeShower:renormMultFac",), "isr": ("SpaceShower:renormMultFac",)},
    scale_power=2,
)
_VINCIA = PythiaModel(
    family="vincia",
    # This tune was the default in the paper's Pythia 8.303.
    lines=("PartonShowers:model = 2", "Vincia:Tune = 0"),
    tune="Vincia:Tune = 0",
    citations=("Brooks:2020upa",),
    b_test_scale=4.0,
    event_cost=0.12,
    shard_sizes=(50, 5_000),
    scale_keys={
        "fsr": ("Vincia:renormMultFacEmitF", "Vincia:renormMultFacSplitF"),
        "isr": tuple(f"Vincia:renormMultFac{kind}I" for kind in ("Emit", "Split", "Conv")),
    },
    scale_power=1,
)

PYTHIA_MODELS: dict[str, PythiaModel] = {
    "simple": _SIMPLE,
    "vincia": _VINCIA,
    "vincia-global": _VINCIA._replace(
        lines=(*_VINCIA.lines, "Vincia:sectorShower = off"),
        citations=("Fischer:2016vfv",),
        event_cost=0.06,
        shard_sizes=(100, 15_000),
    ),
    "dire": _SIMPLE._replace(
        family="dire",
        lines=("PartonShowers:model = 3",),
        tune="Dire's default",
        citations=("Hoche:2015sya",),
        b_test_scale=2.0,
        event_cost=0.15,
        shard_sizes=(50, 5_000),
    ),
}
