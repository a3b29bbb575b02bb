"""H + jet with H to bb and the full top-mass dependence, against QCD dijets."""

from collections.abc import Sequence

from showerproof.samples.labels import Label
from showerproof.samples.processes.base import Process

__all__ = ["HiggsQcd"]

_HIGGS_SETTINGS = (
    "HiggsSM:gg2Hg(l:t) = on",
    "HiggsSM:qg2Hq(l:t) = on",
    "HiggsSM:qqbar2Hg(l:t) = on",
    "25:onMode = off",
    "25:onIfMatch = 5 -5",
)


class HiggsQcd(Process):
    """The process of the paper."""

    class_names = {"signal": "Higgs", "background": "QCD"}
    resonance = 25

    name: str = "higgs-qcd"

    def get_pythia_settings(self, label: Label) -> Sequence[str]:
        return _HIGGS_SETTINGS if label == "signal" else ("HardQCD:all = on",)
