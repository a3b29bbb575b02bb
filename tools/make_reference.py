"""Generate the packaged reference sample from its study. This takes about eight CPU-hours.

    python tools/make_reference.py --out DIR

Events are generated in DIR, and an interrupted run resumes from the files there.
"""

import argparse
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import uproot

from showerproof.arrays import Floats
from showerproof.engine.tasks import MANIFEST_FILE
from showerproof.jets.cutflow import add_cut_flows
from showerproof.jets.particles import Events
from showerproof.jets.selection import select_jets
from showerproof.run import api
from showerproof.run.display import open_monitor
from showerproof.run.study.settings import Study
from showerproof.samples.event_file import (
    read_event_file,
    round_to_storage_precision,
    write_events,
)
from showerproof.samples.readers.event_files import read_provenance
from showerproof.samples.readers.reference import REFERENCE_DIRECTORY, get_reference_file

MANTISSA_BITS = 15
"""Significant bits of a momentum or mass: a precision of 1 in 30,000, one byte below float32."""


def round_mantissa(values: Floats) -> Floats:
    """Round `values` to `MANTISSA_BITS` significant bits."""
    mantissa, exponent = np.frexp(values)
    rounded_mantissa = np.round(mantissa * 2**MANTISSA_BITS)
    return np.ldexp(rounded_mantissa, exponent - MANTISSA_BITS).astype(np.float32)


def reduce_to_jets(events: Events, study: Study) -> Events:
    """Return one event per selected jet, with its constituents and truth, momenta rounded."""
    jets = select_jets(events, study.jets, study.selection).jets
    jet_events = replace(
        events.take(jets.event),
        particles=jets.constituents,
        truth=jets.truth,
        is_jet=np.ones(len(jets), bool),
    )
    return round_to_storage_precision(jet_events, round_mantissa)


def write_reference_file(shard_paths: Sequence[Path], study: Study, output_path: Path) -> None:
    """Write the selected jets of the event files at `shard_paths` to one file at `output_path`."""
    batches = [reduce_to_jets(read_event_file(path), study) for path in shard_paths]
    provenances = [read_provenance(str(path)) for path in shard_paths]
    manifests = (json.loads(path.with_name(MANIFEST_FILE).read_text()) for path in shard_paths)
    provenance = {
        **provenances[0],
        "hard_events": [0, provenances[-1]["hard_events"][1]],
        "cut_flow": add_cut_flows(manifest["result"]["cut_flow"] for manifest in manifests),
        "cut_down": True,
    }
    write_events(output_path, [Events.concatenate(batches)], provenance, uproot.LZMA(9))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    output_directory = parser.parse_args().out
    reference_study = api.load_study(REFERENCE_DIRECTORY / "study.yaml")
    with open_monitor() as monitor:
        event_files = api.generate(reference_study, output_directory, monitor=monitor)
        for sample, paths in event_files.items():
            write_reference_file(paths, reference_study, get_reference_file(*sample))
