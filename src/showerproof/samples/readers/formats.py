"""Detection of a file's format from its content, and reading through that format's reader."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

import awkward as ak

from showerproof.errors import InputError, add_path_to_errors, summarise_error
from showerproof.jets.particles import Events
from showerproof.jets.settings import JetDefinition
from showerproof.samples.event_checks import check_events
from showerproof.samples.opening import (
    HDF5_MAGIC,
    PARQUET_MAGIC,
    ROOT_MAGIC,
    open_bytes,
    open_hdf5,
    open_root,
)
from showerproof.samples.readers.input_file import EntryRange, InputFile
from showerproof.samples.readers.nanoevents import NanoEventsTable
from showerproof.samples.readers.settings import ReaderOptions
from showerproof.samples.readers.tables import open_table

__all__ = [
    "FileFormat",
    "detect_format",
    "read_entry_range",
    "read_nanoevents",
    "split_input_file",
    "supply_radius",
    "supply_truth_match",
]


class FileFormat(NamedTuple):
    """A reader, and the feature of a file's content that selects it.

    The module has `split_file` and `read_events`, and `read_table` if it can read NanoEvents.
    It has `read_generated_count` and `read_detector` if its files contain only selected events.
    """

    module_name: str
    title: str
    magic_bytes: bytes | None = None
    tree_name: str | None = None
    column_names: tuple[str, ...] = ()
    keys: tuple[str, ...] = ("unit",)
    """The reader options that the reader uses. A format with `labels` contains both classes."""
    radius: float | None = None
    """The radius with which the public dataset of this format was clustered."""
    has_whole_events: bool = False
    """Whether it has all stable particles of unselected events, which a detector needs."""

    def import_reader(self) -> ModuleType:
        """Import the reader's module."""
        return import_module(f"showerproof.samples.readers.{self.module_name}")

    def check_options(self, input_file: InputFile) -> None:
        """Raise `InputError` for an option that the reader would ignore, or a missing radius."""
        options = {**dict(input_file.reading), "labels": input_file.labels}
        for key, value in options.items():
            if value and key not in self.keys:
                raise InputError(f"`{key}` does not apply to {self.title}; remove the key")
        if input_file.detector and not self.has_whole_events:
            raise InputError(
                f"`detector` needs whole generated events, as in HepMC files, and not {self.title}"
            )
        jets = input_file.jets
        if self.radius not in (None, jets.radius) and "radius" not in jets.model_fields_set:
            raise InputError(f"set jets.radius: the jets of {self.title} have R = {self.radius:g}")


_JET_SET_KEYS = "unit", "labels"
_HEPMC_TEXT = FileFormat("hepmc", "HepMC files", keys=("unit", "weight"), has_whole_events=True)
_FLAT = FileFormat("flat", "flat files", keys=("unit", "weight", "weight_factor", "columns"))
_EVENT_FILE = FileFormat(
    "event_files", "showerproof's event files", column_names=("is_jet", "BHadron_pdg"), keys=()
)
_FORMATS = (
    _EVENT_FILE,
    FileFormat(
        "delphes",
        "Delphes files",
        tree_name="Delphes",
        column_names=("Particle.PID",),
        has_whole_events=True,
    ),
    _HEPMC_TEXT._replace(module_name="hepmc_root", tree_name="hepmc3_tree"),
    FileFormat(
        "jetclass",
        "the quark/gluon dataset",
        column_names=("part_px", "part_pid", "label"),
        keys=_JET_SET_KEYS,
        radius=0.4,
    ),
    FileFormat(
        "jetclass",
        "JetClass and the top-tagging dataset",
        column_names=("part_px",),
        keys=_JET_SET_KEYS,
        radius=0.8,
    ),
    FileFormat(
        "energyflow", "the quark/gluon dataset", b"PK\x03\x04", keys=_JET_SET_KEYS, radius=0.4
    ),
    FileFormat(
        "atlas_top",
        "ATLAS's top-tagging dataset",
        HDF5_MAGIC,
        column_names=("fjet_clus_pt", "labels"),
        keys=(*_JET_SET_KEYS, "weight"),
        radius=1.0,
    ),
    FileFormat(
        "top_tagging", "the top-tagging dataset", HDF5_MAGIC, keys=_JET_SET_KEYS, radius=0.8
    ),
)


def detect_format(input_file: InputFile) -> FileFormat:
    """Return the format of a file, after checking that its reader uses the file's options."""
    with add_path_to_errors(input_file.path):
        file_format = _match_file(input_file)
        file_format.check_options(input_file)
        return file_format


def supply_radius(jets: JetDefinition, files: Iterable[tuple[str, ReaderOptions]]) -> JetDefinition:
    """Return `jets` with the radius of the first public dataset in `files`, unless it is set."""
    for path, options in () if "radius" in jets.model_fields_set else files:
        with suppress(InputError), add_path_to_errors(path):  # reading the file reports the error
            if radius := _match_file(InputFile(path=path, reading=options)).radius:
                # It still counts as unset, so that a dataset of another radius is rejected.
                return JetDefinition.model_construct(set(), **{**dict(jets), "radius": radius})
    return jets


def supply_truth_match(input_file: InputFile) -> InputFile:
    """Return `input_file` with the matching that selected its events, unless that is set."""
    selection = input_file.selection
    if "truth_match" in selection.model_fields_set or detect_format(input_file) != _EVENT_FILE:
        return input_file
    changes = _EVENT_FILE.import_reader().read_truth_match(input_file.path)
    return input_file.model_copy(update={"selection": selection.model_copy(update=changes)})


def split_input_file(input_file: InputFile, count_events: bool = False) -> list[EntryRange]:
    """Split `input_file` into entry ranges that can be read independently.

    If `count_events` is true, the `stop` of the last range is the event count, and never None.
    """
    reader = detect_format(input_file).import_reader()
    with add_path_to_errors(input_file.path):
        entry_ranges: list[EntryRange] = reader.split_file(input_file, count_events)
        if not entry_ranges:
            raise InputError("the file contains no events")
        return entry_ranges


def read_entry_range(input_file: InputFile, entry_range: EntryRange) -> Iterator[Events]:
    """Yield the events in `entry_range` in batches, with momenta in GeV.

    Raise `InputError` on any read failure, so that a sample is never silently truncated.
    """
    reader, last_event_index = detect_format(input_file).import_reader(), None
    with add_path_to_errors(input_file.path):
        try:
            for events in reader.read_events(input_file, entry_range):
                check_events(events, bool(input_file.reading.unit))
                last_event_index = events.event_index.max(
                    initial=last_event_index or entry_range.start
                )
                yield events
        except InputError:
            raise
        except Exception as error:
            location = (
                f"from event {entry_range.start}"
                if last_event_index is None
                else f"after event {last_event_index}"
            )
            raise InputError(
                f"cannot read the file {location}: {summarise_error(error)}"
            ) from error
        if last_event_index is None:
            raise InputError("the file contains no events")


def read_nanoevents(
    events: ak.Array, input_file: InputFile, first_index: int, tree_name: str | None
) -> Iterator[Events]:
    """Yield a chunk of coffea's NanoEvents in at least one batch, with momenta in GeV."""
    with add_path_to_errors(input_file.path):
        table = NanoEventsTable(events, first_index)
        file_format = _FLAT
        if not input_file.reading.columns:
            file_format = _match_tree([tree_name]) or _match_columns(table.column_names)
        file_format.check_options(input_file)
        reader = file_format.import_reader()
        if not hasattr(reader, "read_table"):
            raise InputError("this format cannot be read from NanoEvents; use `showerproof jets`")
        for batch in reader.read_table(table, input_file, table.split_rows()[0]):
            if file_format != _EVENT_FILE:  # a study may generate events without hadronisation
                check_events(batch, bool(input_file.reading.unit))
            yield batch
    if not len(events):
        yield Events.create_empty()


def _match_file(input_file: InputFile) -> FileFormat:
    with open_bytes(input_file.path) as stream:
        first_bytes = stream.read(1 << 16)
    magic_bytes, dataset_names = first_bytes[:4], set()
    if magic_bytes == HDF5_MAGIC:
        with open_hdf5(input_file.path) as file:
            dataset_names = set(file)
    for file_format in _FORMATS:
        if file_format.magic_bytes == magic_bytes and dataset_names >= {*file_format.column_names}:
            return file_format
    if magic_bytes in (ROOT_MAGIC, PARQUET_MAGIC):
        return _detect_table_format(input_file, is_root=magic_bytes == ROOT_MAGIC)
    if b"<LesHouchesEvents" in first_bytes:
        raise InputError(
            "an LHE file contains hard events that are not yet showered. List it under "
            "process.signal or process.background in a study"
        )
    if b"HepMC::" in first_bytes:
        return _HEPMC_TEXT
    raise InputError(
        "unknown file format: expected HepMC text, ROOT, parquet, npz or HDF5"
        if first_bytes.strip()
        else "the file is empty"
    )


def _detect_table_format(input_file: InputFile, is_root: bool) -> FileFormat:
    if input_file.reading.columns:
        return _FLAT
    if is_root:
        with open_root(input_file.path) as file:
            if file_format := _match_tree(file.keys(cycle=False)):
                return file_format
    with open_table(input_file) as table:
        return _match_columns(table.column_names)


def _match_tree(tree_names: Collection[str | None]) -> FileFormat | None:
    return next((f for f in _FORMATS if f.tree_name and f.tree_name in tree_names), None)


def _match_columns(column_names: Collection[str]) -> FileFormat:
    names = set(column_names)
    formats = (f for f in _FORMATS if f.column_names and not f.magic_bytes)
    return next((f for f in formats if names.issuperset(f.column_names)), _FLAT)
