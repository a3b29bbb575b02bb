"""AUC as a function of the size of a Pythia simple sample, on a fixed test set."""

from studies import (
    MODELS,
    SIMPLE_SHOWER,
    bootstrap_mean_auc,
    format_estimate,
    print_row,
    train_large_study,
)

from showerproof.analysis.report.figures.style import (
    add_legend,
    assign_colours,
    create_grid,
    use_figure_style,
)
from showerproof.analysis.results.published import read_published_matrix

REPEAT_COUNTS = {500: 3, 1_500: 3, 5_000: 1, 10_000: 1}
"""The number of fits to average, by jets per class. The full sample uses the study's stored fit."""
PAPER_JETS_PER_CLASS = 154_000


def measure_learning_curve(output_directory):
    large = train_large_study(output_directory)
    sample_sizes, curves = [*REPEAT_COUNTS, large.study.jets_per_class], {}
    print_row("Jets per class", *(f"{size:,}" for size in sample_sizes))
    for model in MODELS:
        scores_by_size = [
            [large.fit_and_score_subset(model, size, index) for index in range(repeat_count)]
            for size, repeat_count in REPEAT_COUNTS.items()
        ]
        scores_by_size.append(large.read_fold_scores(model, SIMPLE_SHOWER, SIMPLE_SHOWER)[:1])
        curves[model] = [bootstrap_mean_auc(scores) for scores in scores_by_size]
        print_row(model, *map(format_estimate, curves[model]))
    with use_figure_style():
        _plot_curves(sample_sizes, curves).savefig(output_directory / "learning-curve.png")


def _plot_curves(sample_sizes, curves):
    figure, ((ax,),) = create_grid(1, 1, (7.5, 4))
    colours, paper_matrix = assign_colours(MODELS), read_published_matrix()
    for index, (model, points) in enumerate(curves.items()):
        estimates, errors = [aucs[0] for aucs in points], [aucs[1:].std() for aucs in points]
        ax.errorbar(sample_sizes, estimates, errors, color=colours[model], marker="o")
        paper_auc = paper_matrix[model, SIMPLE_SHOWER, SIMPLE_SHOWER, "auc"].mean
        marker_x = PAPER_JETS_PER_CLASS * 1.08 ** (index - 1)  # offset, since markers would overlap
        ax.plot(marker_x, paper_auc, "*", color=colours[model], ms=13)
    ax.set(xscale="log", xlabel="Jets per class", ylabel="AUC on Pythia simple")
    entries = {model: {"color": colour, "marker": "o"} for model, colour in colours.items()}
    add_legend(figure, entries | {"paper": {"color": "k", "marker": "*", "ms": 13, "ls": ""}})
    return figure
