"""W boson pairs with hadronic decays, against QCD dijets."""

from showerproof.samples.processes.boosted import BoostedPair

__all__ = ["WQcd"]


class WQcd(BoostedPair):
    """W jets against QCD jets."""

    class_names = {"signal": "W", "background": "QCD"}
    resonance = 24
    signal_settings = ("WeakDoubleBoson:ffbar2WW = on", "24:onMode = off", "24:onIfAny = 1 2 3 4 5")

    name: str = "w-qcd"
