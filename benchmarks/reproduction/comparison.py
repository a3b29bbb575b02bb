"""The comparison of each cell of the example study's matrix with the paper's."""

from studies import print_row, train_example_study

from showerproof.analysis.results.published import compare_with_paper


def print_matrix_comparison(output_directory):
    matrix = train_example_study(output_directory).matrix
    comparisons = compare_with_paper(matrix)
    for metric, decimal_places in ("auc", 2), ("rejection50", 1):
        print_row(metric, "Trained on", *matrix.showers)
        for model in matrix.models:
            for train in matrix.showers:
                cells = []
                for test in matrix.showers:
                    measured, paper = comparisons[model, train, test, metric]
                    cell = f"{measured.text(measured.error)} / {paper.mean:.{decimal_places}f}"
                    cells.append(f"**{cell}**" if test == train else cell)
                print_row(model, train, *cells)
