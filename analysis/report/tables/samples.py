"""The tables of the generators, the sample sizes and the cut flow."""

from collections.abc import Iterator, Sequence

from showerproof.analysis.report.tables.table import Table, TableCell
from showerproof.analysis.results.index import StudyDescription
from showerproof.analysis.results.samples import SampleSummary
from showerproof.jets.cutflow import MATCHED_LABEL, CutFlow, get_cut_title
from showerproof.samples.labels import LABELS

__all__ = ["list_sample_tables"]


def list_sample_tables(
    study: StudyDescription, samples: Sequence[SampleSummary]
) -> Iterator[Table]:
    """Yield the tables that describe the samples."""
    versions = {sample.shower: sample.program_version for sample in samples}
    rows: list[list[str | TableCell]] = [
        [
            name,
            *(
                TableCell(text or "not recorded", style="text")
                for text in (f"{d.program} {versions[name]}".strip(), d.shower, d.tune, d.pdf)
            ),
        ]
        for name, d in study.showers.items()
    ]
    header = ["Shower", "Generator", "Shower model", "Tune and settings", "Parton density"]
    yield Table("generators", "The generators.", header, 1, rows)

    rows = []
    for sample in samples:
        size = sample.size
        counts = size.jet_count, size.effective_size, size.training_size, size.equal_size
        rows.append(
            [sample.shower, study.class_names[sample.label], *(f"{n:,.0f}" for n in counts)]
        )
    caption = (
        "The selected jets and their effective number, which is the squared sum of the weights "
        "over the sum of their squares. The last two columns give a fit's effective training jets."
    )
    header = ["Shower", "Class", "Jets", "Effective", "In the matrix", "In the losses"]
    yield Table("samples", caption, header, 2, rows)

    rows = [
        [
            s.shower,
            study.class_names[s.label],
            f"{s.duration_seconds / 60:,.1f}",
            s.veto_inefficiency_text,
        ]
        for s in samples
        if s.shower in study.generated_showers
    ]
    caption = (
        "The cost of generation, and the selected jets that the early veto loses. An audit "
        f"completes {100 * study.audit_fraction:g}% of the events regardless, and gives a "
        "one-sided upper limit at 95% confidence."
    )
    header = ["Shower", "Class", "CPU-minutes", "Jets lost to the early veto"]
    yield Table("generation", caption, header, 2, rows)

    cut_flows = {(sample.shower, sample.label): sample.cut_flow for sample in samples}
    cuts = dict.fromkeys(
        cut for flow in sorted(cut_flows.values(), key=len, reverse=True) for cut in flow
    )
    rows = [
        [
            study.class_names[label],
            get_cut_title(cut),
            *(_format_count(cut_flows[shower, label], cut) for shower in study.showers),
        ]
        for label in LABELS
        for cut in cuts
        if any(cut in cut_flows[shower, label] for shower in study.showers)
    ]
    yield Table(
        "cut-flow",
        "The events that remain after each cut.",
        ["Class", "Cut", *study.showers],
        2,
        rows,
    )


def _format_count(cut_flow: CutFlow, cut: str) -> TableCell:
    if cut not in cut_flow:
        return TableCell("")
    previous = cut_flow[[*cut_flow][[*cut_flow].index(cut) - 1]]
    fractions = [cut_flow[cut]["sum_w"] / previous["sum_w"]] if cut == MATCHED_LABEL else []
    return TableCell(f"{cut_flow[cut]['events']:,}", [f"{x:.1%} by weight" for x in fractions])
