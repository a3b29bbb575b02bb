"""`showerproof theory`: single neurons trained on leading-log jets, compared with the theory."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import get_args

import numpy as np
from threadpoolctl import threadpool_limits

from showerproof.analysis.leading_log import C_A, LeadingLog, primary_auc
from showerproof.analysis.report.theory_report import TheoryResults, write_theory_report
from showerproof.analysis.results.evaluation import EFFICIENCIES
from showerproof.analysis.results.matrix import Cell, Matrix
from showerproof.analysis.results.theory import NeuronResult
from showerproof.analysis.statistics.metrics import Roc, compute_auc, compute_roc
from showerproof.arrays import Floats
from showerproof.engine.directory import STUDY_FILE
from showerproof.engine.publishing import PublishedFiles, stage_files
from showerproof.errors import InputError
from showerproof.models.algorithms.neuron import minimise_cross_entropy, train_with_adam
from showerproof.models.algorithms.settings import InputTransform
from showerproof.models.algorithms.training_set import TrainingSet, compute_cross_entropy
from showerproof.models.algorithms.transforms import transform_inputs
from showerproof.run.stages.theory_jets import sample_quarks_and_gluons

__all__ = ["evaluate_neurons", "run_theory_study"]

_FILE_NAMES = "perceptron.csv", "couplings.csv", "report.html"
_MAX_N = 5
_COUPLINGS = (0.06, 0.09, 0.12, 0.15)
_RESOLUTION = 1e-3
_EMISSION_COUNT = 25  # more than any jet has above _RESOLUTION
_CROSS_ENTROPY_JET_COUNT = 50_000


def run_theory_study(
    output_directory: str | Path, jets_per_class: int = 200_000, seed: int = 1
) -> TheoryResults:
    """Write perceptron.csv, couplings.csv, report.html and figures/, and return their content."""
    output_directory = Path(output_directory)
    if (output_directory / STUDY_FILE).exists():
        raise InputError(
            f"{output_directory} contains a study (study.yaml) whose report would be overwritten; "
            "choose another directory with --out"
        )
    published = PublishedFiles(output_directory)
    if not published.has_record and _is_format_1_result(output_directory):
        names = [
            *_FILE_NAMES,
            *(f"figures/{path.name}" for path in output_directory.glob("figures/*")),
        ]
        published.adopt_files("theory", None, names)
    published.check_replaceable(_FILE_NAMES)
    # Threads are slower on arrays of few columns.
    with stage_files(published, "theory") as staging_directory, threadpool_limits(1):
        rng, n_values = np.random.default_rng(seed), range(1, _MAX_N + 1)
        results = TheoryResults(
            theory=LeadingLog(),
            jets_per_class=jets_per_class,
            neurons=[
                neuron
                for n in n_values
                for neuron in evaluate_neurons(LeadingLog(), n, jets_per_class, rng)
            ],
            standard_auc={
                n: compute_auc(LeadingLog(primary=False).best_roc(n, jets_per_class, rng))
                for n in n_values
            },
            couplings=Matrix(_compute_coupling_cells(jets_per_class // 4, rng)),
            resolution=_RESOLUTION,
        )
        write_theory_report(results, staging_directory)
    return results


def evaluate_neurons(
    theory: LeadingLog, n: int, jets_per_class: int, rng: np.random.Generator
) -> Iterator[NeuronResult]:
    """Yield a result for each input transform of T_1 to T_n.

    It compares a neuron trained on sampled jets with the minimum of the expected cross-entropy.
    """
    raw_training_set, raw_test_set = (
        sample_quarks_and_gluons(lambda colour: theory.sample(colour, n, jets_per_class, rng), C_A)
        for _ in range(2)
    )
    raw_nodes = sample_quarks_and_gluons(lambda colour: theory.nodes(colour, n), C_A)
    raw_subset = raw_test_set.take(rng.permutation(2 * jets_per_class)[:_CROSS_ENTROPY_JET_COUNT])
    optimal_loss = compute_cross_entropy(theory.log_likelihood_ratio(raw_subset.inputs), raw_subset)
    for transform in get_args(InputTransform):
        training_set, nodes, test_set, test_subset = (
            sample._replace(inputs=transform_inputs(sample.inputs, transform))
            for sample in (raw_training_set, raw_nodes, raw_test_set, raw_subset)
        )
        history, minimum = train_with_adam(training_set, seed=n), minimise_cross_entropy(nodes)
        trained = history[max(history)]
        roc = _compute_quark_roc(trained.compute_logits(test_set.inputs), test_set)
        excess_losses = [
            compute_cross_entropy(neuron.compute_logits(test_subset.inputs), test_subset)
            - optimal_loss
            for neuron in [*history.values(), minimum]
        ]
        yield NeuronResult(
            n=n,
            transform=transform,
            auc=compute_auc(roc),
            optimal_auc=primary_auc(n),
            minimum_auc=compute_auc(
                _compute_quark_roc(minimum.compute_logits(nodes.inputs), nodes)
            ),
            trained=trained,
            minimum=minimum,
            gluon_efficiency=roc.interpolate_background(EFFICIENCIES),
            excess_loss=dict(zip(history, excess_losses, strict=False)),
            minimum_excess_loss=excess_losses[-1],
        )


def _is_format_1_result(directory: Path) -> bool:
    paths = [directory / name for name in _FILE_NAMES]
    return all(map(Path.is_file, paths)) and b"showerproof" in paths[-1].read_bytes()


def _compute_quark_roc(gluon_logit: Floats, jets: TrainingSet) -> Roc:
    return compute_roc(-gluon_logit, ~jets.is_signal, jets.weight)


def _compute_coupling_cells(jets_per_class: int, rng: np.random.Generator) -> Iterator[Cell]:
    """Yield the train/test AUCs over alpha_s of two taggers on emissions above `_RESOLUTION`."""
    input_builders: dict[str, Callable[[Floats], Floats]] = {
        "emission counting": lambda values: (values > _RESOLUTION).sum(axis=1, keepdims=True) * 1.0,
        "perceptron": lambda values: np.log(np.maximum(values[:, :_MAX_N], _RESOLUTION)) ** 2,
    }

    def sample_jets(alpha_s: float) -> TrainingSet:
        return sample_quarks_and_gluons(
            lambda colour: LeadingLog(alpha_s).sample(colour, _EMISSION_COUNT, jets_per_class, rng),
            C_A,
        )

    samples = {
        f"alpha_s {alpha_s}": (sample_jets(alpha_s), sample_jets(alpha_s)) for alpha_s in _COUPLINGS
    }
    for model, build_inputs in input_builders.items():
        for train, (training_set, _) in samples.items():
            neuron = minimise_cross_entropy(
                training_set._replace(inputs=build_inputs(training_set.inputs))
            )
            for test, (_, test_set) in samples.items():
                roc = _compute_quark_roc(
                    neuron.compute_logits(build_inputs(test_set.inputs)), test_set
                )
                yield Cell(model, train, test, "auc", compute_auc(roc), math.nan)
