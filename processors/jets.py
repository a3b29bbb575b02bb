"""The coffea processor, and its run over one chunk of a study's event files."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import awkward as ak
import pyarrow as pa
from coffea import processor
from coffea.nanoevents import BaseSchema
from coffea.processor.executor import WorkItem

from showerproof.arrays import Floats
from showerproof.batches import group_by_size
from showerproof.errors import InputError
from showerproof.jets.particles import RESONANCES, Events
from showerproof.jets.settings import Selection
from showerproof.processors.histograms import write_histograms
from showerproof.processors.jet_table import drop_list_columns, write_tables
from showerproof.processors.measurement import MeasuredJets, measure_events, merge_measurements
from showerproof.processors.settings import Measurement
from showerproof.samples.event_file import TREE_NAME
from showerproof.samples.readers.formats import read_nanoevents, supply_truth_match
from showerproof.samples.readers.input_file import InputFile
from showerproof.samples.readers.settings import ReaderOptions
from showerproof.validation import merge_settings, validate_settings

__all__ = ["JetProcessor", "Scorer", "join_tables", "make_runner", "process_files"]

_EVENTS_PER_CHUNK = 2000  # coffea opens the file again for each chunk, and one takes about 200 MB
_MAX_UNSPLIT_FILE_BYTES = 20e6
_JETS_PER_SCORING_CALL = 10_000  # each call loads every fit
_WEIGHT_SCALE_KEY = "showerproof_weight_scale"
_TAGGER_INPUT_KEYS = "jets", "images", "observables", "own", "particles", "constituents"


class Scorer(Protocol):
    """Trained taggers, such as those that `api.load_taggers` returns."""

    @property
    def measurement(self) -> Measurement:
        """The settings of the jet tables that the taggers were trained on."""

    def score_table(self, table: pa.Table) -> Mapping[str, Floats]:
        """Return named columns of scores for the jets of `table`."""


class JetProcessor(processor.ProcessorABC):  # type: ignore[misc]
    """Makes the jet table, histograms and cut flow of each dataset.

    `settings` are a `Measurement` or a mapping of its keys, and by default those of `taggers` or
    else the paper's. With `taggers`, the tables have their scores and no images or particles.
    `unit` and `columns` describe a file as they do in a study.
    """

    def __init__(
        self,
        settings: Measurement | Mapping[str, Any] | None = None,
        taggers: Scorer | None = None,
        *,
        unit: str | None = None,
        columns: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(settings, Measurement):
            defaults = taggers.measurement.dump_without_match() if taggers else {}
            values = merge_settings(defaults, settings or {})
            settings = validate_settings(Measurement, values, "JetProcessor")
        if settings.stored:
            raise InputError(
                "the taggers were run on jet_columns, so they cannot score jets from particles"
            )
        self.settings, self.taggers = settings, taggers
        options = {"unit": unit, "columns": columns}
        self.reader_options = validate_settings(ReaderOptions, options, "JetProcessor")
        for key in _TAGGER_INPUT_KEYS:
            if taggers and getattr(settings, key) != getattr(taggers.measurement, key):
                value = json.dumps(taggers.measurement.model_dump(mode="json")[key])
                raise InputError(
                    f"{key}: the taggers need the value that they were trained with, {value}"
                )

    def process(self, events: ak.Array) -> dict[str, dict[str, Any]]:
        """Measure one chunk of NanoEvents, under any schema.

        coffea adds the results of chunks in any order, so each table is returned under the key
        (file, first entry). `join_tables` sorts and joins them.
        """
        metadata = getattr(events, "metadata", None) or {}
        path, first_index = metadata.get("filename", "events"), metadata.get("entrystart", 0)
        input_file = self.describe_file(path, self.reader_options)
        if f"{RESONANCES}_pdg" in events.fields and "filename" in metadata:
            input_file = supply_truth_match(input_file)
        batches = read_nanoevents(events, input_file, first_index, metadata.get("treename"))
        if (scale := metadata.get(_WEIGHT_SCALE_KEY, 1)) != 1:
            batches = (replace(batch, weight=batch.weight * scale) for batch in batches)
        table, histograms, cut_flow = merge_measurements(
            self.process_batches(batches, input_file.selection)
        )
        result = {
            "tables": {(path, first_index): table},
            "histograms": histograms,
            "cut_flow": cut_flow,
        }
        return {metadata.get("dataset", "events"): result}

    def process_batches(
        self, batches: Iterable[Events], selection: Selection, fills_histograms: bool = True
    ) -> Iterator[MeasuredJets]:
        """Yield the selected jets of `batches`, in order, with any scores."""
        settings = self.settings.model_copy(update={"selection": selection})
        results = (measure_events(batch, settings, fills_histograms) for batch in batches)
        if not self.taggers:
            yield from results
            return
        for group in group_by_size(results, lambda jets: len(jets.table), _JETS_PER_SCORING_CALL):
            jets = merge_measurements(group)
            table = drop_list_columns(jets.table)
            for name, scores in self.taggers.score_table(jets.table).items():
                table = table.append_column(name, pa.array(scores))
            yield jets._replace(table=table)

    def describe_file(self, path: str, options: ReaderOptions) -> InputFile:
        """Return the description with which the readers read `path` for this processor."""
        return InputFile(
            path=path, reading=options, jets=self.settings.jets, selection=self.settings.selection
        )


def join_tables(result: Mapping[str, Any]) -> pa.Table:
    """Return the jets of one dataset of a `Runner`'s output, sorted by file and entry."""
    return pa.concat_tables(result["tables"][chunk] for chunk in sorted(result["tables"]))


def make_runner(executor: processor.executor.ExecutorBase) -> processor.Runner:
    """Return a runner that caches no file's length and skips no bad file."""
    return processor.Runner(
        executor,
        chunksize=_EVENTS_PER_CHUNK,
        schema=BaseSchema,
        metadata_cache={},
        skipbadfiles=False,
    )


def process_files(
    entry_ranges: Sequence[tuple[Path, range, float]],
    settings: Measurement,
    table_file: Path,
    histogram_file: Path,
) -> int:
    """Write the jets and histograms of some entries of event files, and return the jet count.

    Each range of entries has a factor for its weights.
    """
    items = []
    for file, entries, weight_scale in entry_ranges:
        is_small = file.stat().st_size < _MAX_UNSPLIT_FILE_BYTES
        step = len(entries) if is_small else _EVENTS_PER_CHUNK
        items += [
            WorkItem(
                "all",
                str(file),
                TREE_NAME,
                start,
                min(start + step, entries.stop),
                b"",
                {_WEIGHT_SCALE_KEY: weight_scale},
            )
            for start in entries[::step]
        ]
    runner = make_runner(processor.IterativeExecutor(status=False, retries=0))
    result = runner.run(items, JetProcessor(settings))["out"]["all"]
    tables = [result["tables"][item.filename, item.entrystart] for item in items]
    write_tables(table_file, tables)
    write_histograms(histogram_file, result["histograms"])
    return sum(map(len, tables))
