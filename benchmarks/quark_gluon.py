"""The claims of Kasieczka et al. about Monte Carlo jets, measured on Pythia's simple shower.

    python benchmarks/quark_gluon.py --out DIR

The study is the `quark-gluon` preset with 20,000 jets per class and additional models for n < 5.
Errors are standard errors over the folds. Differences and ratios are computed within each fold.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np

from showerproof.analysis.results.index import read_result_index
from showerproof.analysis.results.scores import ScoreReader
from showerproof.analysis.statistics.metrics import compute_auc
from showerproof.run import api

SHOWER = "pythia-default"
FAMILIES = "primary", "standard"
INPUT_TRANSFORMS = "log2", "log", "linear", "ratio"
QUARK_EFFICIENCIES = np.array([0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9])


def build_study():
    preset = api.load_study("quark-gluon")
    cpu_independent_settings = {"averaging": False, "precision": "float32"}
    models = {
        name: tagger.model_copy(update=cpu_independent_settings if tagger.kind == "dnn" else {})
        for name, tagger in preset.models.items()
    }
    for family, n in itertools.product(FAMILIES, range(1, 5)):
        network, cut = models[f"{family} net log"], models[f"{family} cut"]
        observables = network.get_inputs().observables
        models[f"{family} net log {n}"] = network.model_copy(update={"inputs": observables[:n]})
        models[f"{family} cut {n}"] = cut.model_copy(update={"inputs": (observables[n - 1],)})
    showers = {SHOWER: preset.showers[SHOWER]}
    return preset.model_copy(
        update={"showers": showers, "jets_per_class": 20_000, "models": models}
    )


def print_row(title, fold_values, decimal_places=4):
    """Print the mean and standard error of each column of `fold_values` (one row per fold)."""
    values = np.array(fold_values).reshape(len(fold_values), -1)
    errors = values.std(axis=0, ddof=1) / np.sqrt(len(values))
    cells = (
        f"{mean:.{decimal_places}f} ± {error:.{decimal_places}f}"
        for mean, error in zip(values.mean(axis=0), errors, strict=True)
    )
    print(f"| {title} | {' | '.join(cells)} |")


def print_aucs_by_input_count(aucs):
    print("AUC for n = 1 to 5")
    for kind in "cut", "net log":
        names = [f"{kind} {n}" for n in range(1, 5)] + [kind]
        primary, standard = (
            np.transpose([aucs[f"{family} {name}"] for name in names]) for family in FAMILIES
        )
        print_row(f"primary {kind}", primary)
        print_row(f"standard {kind}", standard)
        print_row("difference", primary - standard)


def print_gluon_efficiency_ratios(rocs):
    print(f"Ratios of gluon efficiency at quark efficiencies of {QUARK_EFFICIENCIES}")
    efficiencies = {
        model: np.array([roc.interpolate_background(QUARK_EFFICIENCIES) for roc in fold_rocs])
        for model, fold_rocs in rocs.items()
    }
    for numerator, denominator in [
        ("primary cut", "standard cut"),
        ("primary net log", "standard net log"),
        ("primary neuron log", "primary net log"),
        ("primary neuron log", "primary cut"),
    ]:
        ratios = efficiencies[numerator] / efficiencies[denominator]
        print_row(f"{numerator} / {denominator}", ratios, decimal_places=2)


def print_aucs_by_transform(aucs, fit_directories):
    print(
        f"AUC for the input transforms {INPUT_TRANSFORMS}, its difference from the AUC for log, "
        "and the epoch with the lowest validation loss"
    )
    for family, kind in itertools.product(FAMILIES, ("neuron", "net")):
        models = [f"{family} {kind} {transform}" for transform in INPUT_TRANSFORMS]
        transform_aucs = np.transpose([aucs[model] for model in models])
        print_row(f"{family} {kind}", transform_aucs)
        print_row("less log", transform_aucs - transform_aucs[:, [INPUT_TRANSFORMS.index("log")]])
        if kind == "net":
            epochs = [list(map(read_best_epoch, fit_directories[model])) for model in models]
            print_row("best epoch", np.transpose(epochs), decimal_places=0)


def read_best_epoch(fit_directory):
    """Return the one-based number of the epoch with the lowest validation loss."""
    return np.loadtxt(fit_directory / "losses.txt").argmin() + 1


def print_tables(output_directory):
    fit_directories = {
        entry.model: [output_directory / path for path in entry.folds]
        for entry in api.load_taggers(output_directory).index.entries
        if entry.train == SHOWER
    }
    index = read_result_index(output_directory)
    assert index
    reader = ScoreReader(output_directory, index)
    rocs = {
        model: [
            jets.compute_roc() for jets in reader.read_cell(model, SHOWER, SHOWER, SHOWER).folds
        ]
        for model in fit_directories
    }
    aucs = {model: np.array([compute_auc(roc) for roc in rocs[model]]) for model in rocs}
    print_aucs_by_input_count(aucs)
    print_gluon_efficiency_ratios(rocs)
    print_aucs_by_transform(aucs, fit_directories)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", dest="output_directory", metavar="DIR", type=Path, required=True)
    output_directory, study = parser.parse_args().output_directory, build_study()
    for run_stage in api.generate, api.process, api.train:
        run_stage(study, output_directory)
    print_tables(output_directory)


if __name__ == "__main__":
    main()
