"""The part of `generate` that reads users' LHE files."""

import math
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from showerproof.engine.tasks import Task
from showerproof.errors import InputError, add_path_to_errors
from showerproof.hashing import derive_seed
from showerproof.run.stages import versions
from showerproof.run.stages.context import StudyContext
from showerproof.run.study.settings import Study
from showerproof.samples.cross_sections import CROSS_SECTION_MESSAGE
from showerproof.samples.hard_setup import HardSetup, check_equal_beams
from showerproof.samples.labels import LABELS, Label
from showerproof.samples.processes.higgs_qcd import HiggsQcd

if TYPE_CHECKING:
    from showerproof.samples.processes.lhe_store import LheStream

__all__ = ["import_lhe_files"]


def import_lhe_files(context: StudyContext) -> dict[Label, "LheStream"]:
    """Check and store the LHE files of each class. A built-in process has none."""
    study = context.study
    if not study.process.signal:
        return {}
    from showerproof.samples.processes.lhe_store import LheFile, LheStream

    fingerprints = context.file_index.identify_files(
        study.process.signal + study.process.background
    )

    def create_task(label: Label, path: str) -> Task:
        fingerprint = fingerprints[path]
        name = versions.LHE_IMPORT.format_name("lhe", fingerprint, study.seed)
        function = partial(_store_lhe, path, derive_seed(fingerprint.content, study.seed))
        return Task(f"process.{label}", context.path / "inputs" / name, function)

    paths = {label: getattr(study.process, label) for label in LABELS}
    tasks = {label: [create_task(label, path) for path in paths[label]] for label in LABELS}
    with context.open_queue("generate", "process") as queue:
        imports = queue.run_task_groups(tasks, "hard events", "files")
    streams = {}
    for label, results in imports.items():
        pairs = zip(paths[label], results, strict=True)
        files = [LheFile(path, result.directory, result.value) for path, result in pairs]
        streams[label] = LheStream(files, study.shared_events != "record")
        if streams[label].has_several_processes:
            context.monitor.log_message(f"process.{label}: {CROSS_SECTION_MESSAGE}")
    _check_setups(study, {paths[label][0]: stream.setup for label, stream in streams.items()})
    return streams


def _check_setups(study: Study, setups: Mapping[str, HardSetup]) -> None:
    """Raise `InputError` unless both classes have the study's beams and suit every shower."""
    check_equal_beams(list(setups.values()), list(setups))
    for path, setup in setups.items():
        energy, file_energy = study.process.energy, sum(setup.beam_energies)
        if energy != HiggsQcd().energy and not math.isclose(energy, file_energy, rel_tol=1e-4):
            raise InputError(
                f"process.energy is {energy:g} GeV, but the beams of {path} collide at "
                f"{file_energy:g} GeV; remove the key"
            )
        for name, generator in study.generated.items():
            with add_path_to_errors(f"showers.{name}: {path}"):
                generator.check_hard_setup(setup)


def _store_lhe(path: str, seed: int, directory: Path) -> object:
    from showerproof.samples.processes.lhe_import import store_lhe

    return store_lhe(path, seed, directory)
