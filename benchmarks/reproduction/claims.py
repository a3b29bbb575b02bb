"""Statistics for the paper's three claims, with the errors of a paired bootstrap over test jets."""

import numpy as np
from studies import (
    MODELS,
    SIMPLE_SHOWER,
    bootstrap_mean_auc,
    format_estimate,
    print_row,
    train_example_study,
    train_large_study,
)

from showerproof.analysis.results.published import read_published_matrix

HERWIG_SHOWER = "herwig-angular"


def print_claim_statistics(output_directory):
    """Print each statistic for the example study, followed by its value in the paper."""
    example, paper_matrix = train_example_study(output_directory), read_published_matrix()
    showers = example.matrix.showers
    measured_statistics = _compute_statistics(
        lambda *cell_key: bootstrap_mean_auc(example.read_fold_scores(*cell_key)), showers
    )
    paper_statistics = _compute_statistics(
        lambda *cell_key: [paper_matrix[*cell_key, "auc"].mean], showers
    )
    print_row("In AUC", *MODELS)
    for name in measured_statistics:
        pairs = zip(measured_statistics[name], paper_statistics[name], strict=True)
        print_row(
            name, *(f"{format_estimate(measured)} / {paper[0]:.3f}" for measured, paper in pairs)
        )


def _compute_statistics(get_aucs, showers):
    """Return each statistic by model and resample, from `get_aucs(model, train, test)`."""
    aucs = np.array(
        [
            [[get_aucs(model, train, test) for test in showers] for train in showers]
            for model in MODELS
        ]
    )
    column_means, model_means = aucs.mean(axis=1), aucs.mean(axis=(1, 2))
    training_spread, test_spread = (
        np.sqrt(aucs.var(axis=axis, ddof=1).mean(axis=1)) for axis in (1, 2)
    )
    herwig_mean = column_means[:, showers.index(HERWIG_SHOWER)]
    differences_from_herwig = {
        f"AUC on {test} minus AUC on Herwig": column_means[:, index] - herwig_mean
        for index, test in enumerate(showers)
        if test != HERWIG_SHOWER
    }
    return {
        "Spread over training showers": training_spread,
        "Spread over test showers": test_spread,
        "Test spread minus training spread": test_spread - training_spread,
        **differences_from_herwig,
        "The CNN's AUC minus this model's": model_means[MODELS.index("cnn")] - model_means,
    }


def print_large_study_aucs(output_directory):
    """Print the paper's row for Pythia simple: the large study's fits on the reference jets.

    Both studies have the same seed and fold count, so no fit is tested on a hard event that is in
    its training set.
    """
    example, large = train_example_study(output_directory), train_large_study(output_directory)
    assert example.get_fold(0) == large.get_fold(0)
    print_row("Model", *example.matrix.showers)
    for model in MODELS:
        fits, cells = large.load_fits(model, SIMPLE_SHOWER), []
        for test in example.matrix.showers:
            fold_scores = [
                example.score_test_jets(model, fitted, test, fold_index)
                for fold_index, fitted in enumerate(fits)
            ]
            cells.append(format_estimate(bootstrap_mean_auc(fold_scores)))
        print_row(model, *cells)
