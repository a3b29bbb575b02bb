"""Small studies on flat parquet copies of the reference jets, which train in about a second."""

from dataclasses import replace
from functools import cache

import awkward as ak
import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from showerproof.run import api
from showerproof.samples.event_file import read_event_file
from showerproof.samples.readers.reference import get_reference_file
from support.final_states import convert_to_polar

IN_PROCESS_EXECUTOR = api.Executor("iterative")
JET_COUNT = 300
COMMON_SETTINGS = "folds: 2\nverdict: {repeats: 1}\n"


@cache
def read_reference_events(label, shower="pythia-default"):
    return read_event_file(get_reference_file(shower, label))


def write_flat_file(path, label, rows=range(JET_COUNT), shower="pythia-default", **columns):
    """Write the constituents of some reference jets, and further `columns` for each jet."""
    events = read_reference_events(label, shower).take(np.array(rows))
    b_hadrons = convert_to_polar(replace(events, particles=events.b_hadrons))
    ak.to_parquet(ak.Array({"p": convert_to_polar(events), "b": b_hadrons, **columns}), path)
    return path


def write_flat_shower(directory, name, rows=range(JET_COUNT), shower="pythia-default", **columns):
    """Write `NAME-s.parquet` and `NAME-b.parquet`, and return the YAML of their shower."""
    for label in "signal", "background":
        write_flat_file(directory / f"{name}-{label[0]}.parquet", label, rows, shower, **columns)
    return format_flat_shower(f"{name}-s.parquet", f"{name}-b.parquet", *columns)


def format_flat_shower(signal, background, *column_names):
    columns = "pt: p.pt, eta: p.eta, phi: p.phi, mass: p.mass, pdg: p.pdgId, rows: jets"
    columns += ", b_hadrons: {pt: b.pt, eta: b.eta, phi: b.phi, mass: b.mass}"
    columns += "".join(f", {name}: {name}" for name in column_names)
    return f"{{signal: {signal}, background: {background}, columns: {{{columns}}}}}"


def write_study(directory, text, **showers):
    """Write `study.yaml`. By default, its one shower `a` is also written."""
    directory.mkdir(exist_ok=True)
    showers = showers or {"a": write_flat_shower(directory, "a")}
    lines = "".join(f"  {name}: {shower}\n" for name, shower in showers.items())
    (directory / "study.yaml").write_text(f"showers:\n{lines}{COMMON_SETTINGS}{text}\n")


def train_study(directory, *overrides, output_name="out", monitor=None):
    """Run every stage but the report in this process, and return the results."""
    study = api.load_study(directory / "study.yaml", overrides)
    for stage in api.generate, api.process, api.train:
        stage(study, directory / output_name, IN_PROCESS_EXECUTOR, monitor or api.Monitor())
    return api.load_results(directory / output_name)


def get_auc(results, model, train="fixed", test="a"):
    return results.matrix[model, train, test, "auc"].pooled


def score_shower(directory, *overrides, name="a"):
    """Return the table that `score` writes for both files of a flat shower, with a `label`."""
    columns = api.load_study(directory / "study.yaml").file_showers[name].columns
    overrides = [f"columns={columns.model_dump_json(exclude_none=True)}", *overrides]
    files = [directory / f"{name}-{letter}.parquet" for letter in "sb"]
    api.write_scores(directory / "out", files, directory / "scores.parquet", overrides)
    table = pd.read_parquet(directory / "scores.parquet")
    return table.assign(label=table.file == str(files[0]))


def compute_auc(table, column):
    return roc_auc_score(table.label, table[column])


def read_directory(directory):
    """Return the content of every file below `directory`, by its relative path."""
    paths = filter(lambda path: path.is_file(), directory.rglob("*"))
    return {str(path.relative_to(directory)): path.read_bytes() for path in paths}
