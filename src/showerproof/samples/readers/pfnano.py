"""The generator-level particles of CMS's PFNano, which may be only those inside stored jets."""

from itertools import islice

from showerproof.errors import InputError
from showerproof.samples.readers.input_file import EntryRange
from showerproof.samples.readers.settings import Columns
from showerproof.samples.readers.tables import Table

__all__ = ["PFNANO_COLUMNS", "check_gen_candidates"]

PFNANO_COLUMNS = Columns(
    pt="GenCands_pt",
    eta="GenCands_eta",
    phi="GenCands_phi",
    mass="GenCands_mass",
    pdg="GenCands_pdgId",
    weight="genWeight",
)

_CONSTITUENT_INDEX_COLUMNS = {0.4: "GenJetCands_pFCandsIdx", 0.8: "GenFatJetCands_pFCandsIdx"}
"""By jet radius, the indices in `GenCands` of the constituents of the stored jets."""
_CHECKED_EVENT_COUNT = 20


def check_gen_candidates(table: Table, radius: float) -> None:
    """Raise `InputError` if `GenCands` has only the constituents of jets of another radius."""
    columns = {
        r: name for r, name in _CONSTITUENT_INDEX_COLUMNS.items() if name in table.column_names
    }
    if not columns or radius in columns:
        return
    batches = table.iter_batches(
        ["GenCands_pt", *columns.values()], EntryRange(0, _CHECKED_EVENT_COUNT)
    )
    for _, rows in islice(batches, 1):
        events = rows[:_CHECKED_EVENT_COUNT].tolist()
        constituent_count = sum(
            len({index for name in columns.values() for index in event[name] if index >= 0})
            for event in events
        )
        if constituent_count == sum(len(event["GenCands_pt"]) for event in events) > 0:
            radii = " or ".join(f"{r:g}" for r in columns)
            raise InputError(
                f"GenCands is partial: it contains only the constituents of the stored jets, so "
                f"jets of radius {radius:g} would lack particles. Set jets.radius to {radii}"
            )
