"""Top quark pairs with hadronic decays, against QCD dijets."""

from showerproof.samples.processes.boosted import BoostedPair

__all__ = ["TopQcd"]


class TopQcd(BoostedPair):
    """Top jets against QCD jets."""

    class_names = {"signal": "Top", "background": "QCD"}
    resonance = 6
    features = "sd_mass", "mass", "tau32", "tau21", "c2_b1", "n_charged"
    signal_settings = (
        "Top:gg2ttbar = on",
        "Top:qqbar2ttbar = on",
        "24:onMode = off",
        "24:onIfAny = 1 2 3 4 5",
    )

    name: str = "top-qcd"
