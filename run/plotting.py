"""The command `plot`: any histogram that a study has stored, across its showers."""

from collections.abc import Sequence
from pathlib import Path

from showerproof.engine.publishing import RECORD_FILE, PublishedFiles, stage_files
from showerproof.errors import InputError, WorkError, add_path_to_errors
from showerproof.processors.settings import HISTOGRAM_FILE
from showerproof.samples.labels import LABELS
from showerproof.spelling import suggest_name

__all__ = ["plot"]


def plot(
    folder: str | Path,
    names: Sequence[str] = (),
    reference: str | None = None,
    out: str | Path | None = None,
) -> list[Path]:
    """Draw the named histograms, or all, as PNG and PDF in `out`, by default `folder/plots`.

    Ratios are to the shower `reference`, by default the first. Return the PNG files.
    """
    from showerproof.analysis.report.figures.overlay import plot_overlay
    from showerproof.analysis.report.figures.style import save_figure, use_figure_style
    from showerproof.processors.histograms import read_histograms

    if not (file := Path(folder, HISTOGRAM_FILE)).is_file():
        raise InputError(f"{folder}: there is no {HISTOGRAM_FILE}; run `showerproof process` first")
    with add_path_to_errors(str(file)):
        histograms = read_histograms(file)
        key_parts = zip(*(key.split("/") for key in histograms), strict=True)
        showers, _, stored_names = (list(dict.fromkeys(part)) for part in key_parts)
    for name in set(names) - set(stored_names):
        hint = suggest_name(name, stored_names)
        raise InputError(f"{file}: there is no histogram {name!r}; {hint}")
    if reference not in (None, *showers):
        raise InputError(f"--reference {reference}: {suggest_name(reference, showers)}")

    names = list(names or stored_names)
    published = PublishedFiles(Path(out or Path(folder, "plots")))
    file_names = [f"{name}.{suffix}" for name in names for suffix in ("png", "pdf")]
    if not (out or published.has_record or Path(folder, RECORD_FILE).exists()):  # format 1
        for file_name in file_names:
            published.adopt_files(file_name, None, [file_name])
    published.check_replaceable(file_names)
    try:
        with stage_files(published, None) as staging_directory, use_figure_style():
            for name in names:
                by_class = {
                    c.title(): {s: histograms[f"{s}/{c}/{name}"] for s in showers} for c in LABELS
                }
                save_figure(
                    plot_overlay(by_class, reference or showers[0]), staging_directory, name
                )
    except OSError as error:
        raise WorkError(f"{published.directory}: cannot write there: {error.strerror}") from error
    return [published.directory / f"{name}.png" for name in names]
