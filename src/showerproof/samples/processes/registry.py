"""The hard processes that a study can name."""

from typing import Annotated

from pydantic import BeforeValidator, SerializeAsAny

from showerproof.registry import Registry
from showerproof.samples.processes.base import Process
from showerproof.samples.processes.higgs_qcd import HiggsQcd
from showerproof.samples.processes.quark_gluon import QuarkGluon
from showerproof.samples.processes.top_qcd import TopQcd
from showerproof.samples.processes.w_qcd import WQcd
from showerproof.samples.processes.z_qcd import ZQcd

__all__ = ["PROCESSES", "AnyProcess"]

PROCESSES: Registry[Process] = Registry(
    "name",
    [
        HiggsQcd,
        QuarkGluon,
        TopQcd,
        WQcd,
        ZQcd,
    ],
    default_name="higgs-qcd",
)

AnyProcess = Annotated[SerializeAsAny[Process], BeforeValidator(PROCESSES.validate)]
"""The type of a field that holds any registered process."""
