"""A process that the package does not have: hadronic W pairs against QCD dijets."""

from showerproof.samples.processes.base import Process


class WPairs(Process):
    class_names = {"signal": "W", "background": "Dijet"}

    name: str = "w-pairs"

    def get_pythia_settings(self, label):
        signal = "WeakDoubleBoson:ffbar2WW = on", "24:onMode = off", "24:onIfAny = 1 2 3 4"
        return signal if label == "signal" else ("HardQCD:all = on",)
