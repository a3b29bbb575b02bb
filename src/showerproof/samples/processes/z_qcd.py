"""Z boson pairs with hadronic decays, against QCD dijets."""

from showerproof.samples.processes.boosted import BoostedPair

__all__ = ["ZQcd"]


class ZQcd(BoostedPair):
    """Z jets against QCD jets."""

    class_names = {"signal": "Z", "background": "QCD"}
    resonance = 23
    signal_settings = (
        "WeakDoubleBoson:ffbar2gmZgmZ = on",
        "WeakZ0:gmZmode = 2",
        "23:onMode = off",
        "23:onIfAny = 1 2 3 4 5",
    )

    name: str = "z-qcd"
