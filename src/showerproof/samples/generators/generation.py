"""Generation of one shard: hard events, and then the steps shower, detector, select and write."""

import json
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

import showerproof
from showerproof.errors import InputError, WorkError
from showerproof.jets.cutflow import HARD_EVENTS_LABEL, NOT_VETOED_LABEL, count_weighted_events
from showerproof.jets.species import is_b_hadron
from showerproof.samples.event_file import GenerationSummary
from showerproof.samples.generators.base import ShowerRun
from showerproof.samples.generators.failures import check_failure_rate
from showerproof.samples.generators.pythia import PythiaShower
from showerproof.samples.generators.shard import ShardSettings
from showerproof.samples.generators.supervision import StalledError, supervise_generator
from showerproof.samples.processes.lhe_store import LheStream
from showerproof.samples.records import NO_PARTICLES, batch_records
from showerproof.samples.showers import Shower
from showerproof.samples.steps import SelectStep, create_detector_step, write_selected_events
from showerproof.samples.veto_record import VetoRecord

__all__ = ["generate_shard"]


def generate_shard(
    shard: ShardSettings, event_indices: range, path: Path, lhe_stream: LheStream | None = None
) -> GenerationSummary:
    """Generate the events at `event_indices`, and write those with a selected jet to `path`."""
    generator, source = shard.shower, shard.create_hard_source(lhe_stream)
    provenance = {
        **shard.model_dump(),
        "hard_events": [event_indices.start, event_indices.stop],
        **source.describe_origin(),
        "versions": {
            "showerproof": showerproof.__version__,
            "pythia": PythiaShower.get_program_version(),
            generator.generator: generator.get_program_version(),
        },
    }
    veto_record, seed_parts = VetoRecord(), (shard.seed, "shower", shard.label, generator)
    select_step = SelectStep(shard.jets, shard.selection, shard.cut_functions, veto_record)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch_directory:
        run = ShowerRun(
            seed_parts=seed_parts,
            study_seed=shard.seed,
            jets=shard.jets,
            selection=shard.selection,
            generation=shard.generation,
            veto_record=veto_record,
            scratch_directory=Path(scratch_directory),
            labels_flavour=shard.labels_flavour,
        )
        is_b_hadron(NO_PARTICLES.pdg)  # start numba here, so that each child process need not
        stream = generator.start_events(source, event_indices, run)
        records = supervise_generator(stream.records, veto_record)
        detector_seed_parts = *seed_parts, event_indices.start
        try:
            with closing(records):
                summary = write_selected_events(
                    batch_records(records),
                    create_detector_step(shard.detector, detector_seed_parts, path.parent),
                    select_step,
                    path,
                    provenance,
                )
        except StalledError as error:
            settings = json.dumps(
                generator.model_dump(exclude={*Shower.model_fields}, exclude_none=True)
            )
            raise InputError(f"{error}, and was stopped. Its settings are {settings}") from error

    cuts = summary["cut_flow"]
    completed = cuts.pop("events", count_weighted_events(np.empty(0)))
    if stream.hard_weights is not None:
        hard_count = count_weighted_events(stream.hard_weights)
    elif (hard_count := completed)["events"] < len(event_indices):
        raise WorkError(f"the generator wrote {completed['events']} of {len(event_indices)} events")
    summary["cut_flow"] = {HARD_EVENTS_LABEL: hard_count, NOT_VETOED_LABEL: completed, **cuts}
    check_failure_rate([summary], is_whole_sample=False)
    return summary
