"""Z to neutrinos, with a quark jet as the signal and a gluon jet as the background."""

from collections.abc import Sequence

from showerproof.samples.labels import Label
from showerproof.samples.processes.base import Process

__all__ = ["QuarkGluon"]

_Z_TO_NEUTRINOS = ("WeakZ0:gmZmode = 2", "23:onMode = off", "23:onIfAny = 12 14 16")


class QuarkGluon(Process):
    """Quark jets against gluon jets."""

    class_names = {"signal": "Quark", "background": "Gluon"}

    name: str = "quark-gluon"

    def get_pythia_settings(self, label: Label) -> Sequence[str]:
        channel = "qg2gmZq" if label == "signal" else "qqbar2gmZg"
        return f"WeakBosonAndParton:{channel} = on", *_Z_TO_NEUTRINOS
