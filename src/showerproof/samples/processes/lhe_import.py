"""Preparation of a user's LHE file for showering, and its storage as parquet."""

import math
from collections.abc import Iterator
from itertools import groupby, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from showerproof.arrays import Floats
from showerproof.errors import InputError, add_path_to_errors
from showerproof.samples.event_errors import add_event_to_errors
from showerproof.samples.hard_setup import ParticleData
from showerproof.samples.opening import open_bytes
from showerproof.samples.processes.decays import decay_resonances
from showerproof.samples.processes.lhe import LheEvent, read_lhe
from showerproof.samples.processes.lhe_header import LheHeader
from showerproof.samples.processes.lhe_store import (
    ROW_GROUP_SIZE,
    STORE_FILE,
    StoredLhe,
    StoredRun,
)
from showerproof.samples.processes.particle_table import ParticleTable

__all__ = ["store_lhe"]

_SCHEMA = pa.schema({"body": pa.string(), "weight": pa.float64(), "identity": pa.int64()})


def store_lhe(path: str, seed: int, directory: Path) -> StoredLhe:
    """Validate the entire LHE file at `path`, and store its prepared events in `directory`."""
    rng, runs = np.random.default_rng(seed), list[_RunPreparation]()

    def iter_rows() -> Iterator[tuple[str, float, int]]:
        with add_path_to_errors(path), open_bytes(path) as stream:
            for header, entries in groupby(enumerate(read_lhe(stream)), lambda entry: entry[1][0]):
                runs.append(_RunPreparation(header, rng))
                for event_index, (_, event) in entries:
                    with add_event_to_errors(event_index, "LHE"):
                        row = runs[-1].prepare_event(event)
                    yield row

    rows = iter_rows()
    with pq.ParquetWriter(directory / STORE_FILE, _SCHEMA, compression="zstd") as writer:
        while row_group := list(islice(rows, ROW_GROUP_SIZE)):
            writer.write_table(pa.table(list(zip(*row_group, strict=True)), schema=_SCHEMA))
    changes = {change for run in runs for change in run.changes}
    return StoredLhe(
        runs=[run.summarise() for run in runs],
        changes=sorted(changes | ({"several runs"} if len(runs) > 1 else set())),
    )


class _RunPreparation:
    """Gives the events of one run their decays and scales, and accumulates the run's totals."""

    def __init__(self, header: LheHeader, rng: np.random.Generator) -> None:
        self._header, self._rng, self._table = header, rng, ParticleTable(header.slha)
        self._event_count, self._sum_w, self._sum_w2 = 0, 0.0, 0.0
        self._born_parton_counts: set[int] = set()
        self._new_particles: dict[int, ParticleData] = {}
        self._seen_species: set[tuple[float, float]] = set()
        self.changes: set[str] = set()

    def prepare_event(self, event: LheEvent) -> tuple[str, float, int]:
        """Return the text, weight and hard event ID to store."""
        setup = self._header.setup
        if event.scale <= 0:
            if setup.is_powheg or setup.matched_shower:
                raise InputError(f"SCALUP is {event.scale:g}, but NLO matching needs that scale")
            event = event._replace(scale=event.compute_scale())
            self.changes.add("computed scales")
        if setup.matched_shower:
            parton_count = np.count_nonzero(event.get_primary_rows()[:, 4:6].any(axis=1))
            self._born_parton_counts.add(int(parton_count) - event.is_real_emission)
        rows = decay_resonances(event.rows, self._table, self._rng)
        decayed_ids = np.abs(rows[rows[len(event.rows) :, 2].astype(int) - 1, 0]).tolist()
        if any(self._header.slha.channels.get(int(pdg)) for pdg in decayed_ids):
            self.changes.add("decay tables")
        self._record_species(rows)
        self._event_count += 1
        self._sum_w += event.weight
        self._sum_w2 += event.weight**2
        return event._replace(rows=rows).format_body(), event.weight, event.compute_id()

    def summarise(self) -> StoredRun:
        """Return the run's totals and what the generators must know about its events."""
        header, count = self._header, self._event_count
        cross_section, error = header.cross_section, header.error
        if not cross_section and header.has_weights_in_pb:
            cross_section, error = max(self._sum_w / count, 0), math.sqrt(self._sum_w2) / count
        setup = header.setup._replace(
            born_parton_count=min(self._born_parton_counts, default=0),
            new_particles=tuple(self._new_particles.values()),
        )
        return StoredRun(
            events=count, sum_w=self._sum_w, cross_section=cross_section, error=error, setup=setup
        )

    def _record_species(self, rows: Floats) -> None:
        for pdg, status in sorted(set(map(tuple, rows[:, :2].tolist())) - self._seen_species):
            self._seen_species.add((pdg, status))
            if self._table.is_new(abs_pdg := abs(int(pdg))):
                self.changes.add("new particles")
                if status == 1:
                    self._new_particles[abs_pdg] = self._table.describe_undecayed(abs_pdg)
                self._new_particles.setdefault(abs_pdg, self._table.describe_particle(abs_pdg))
