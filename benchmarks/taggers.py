"""Every built-in tagger on the same Pythia simple jets, under the paper's selection.

    python benchmarks/taggers.py --out DIR [--jets N]

The rejection ratio is relative to the CNN, with the error of a paired bootstrap over the test jets.
The CPU time of a fit includes the scoring of its test jets.
"""

import argparse
from pathlib import Path

import numpy as np

from showerproof.analysis.results.index import read_result_index
from showerproof.analysis.results.scores import ScoreReader
from showerproof.analysis.statistics.bootstrap import EFFICIENCY, bootstrap_metrics
from showerproof.engine.tasks import read_task_result
from showerproof.run import api
from showerproof.run.display import open_monitor

SHOWER = "pythia-default"
REFERENCE_MODEL = "cnn"
OVERRIDES = [
    f"showers={{{SHOWER}: {{generator: pythia}}}}",
    "models=[bdt, dnn, wide-bdt, cnn, pfn, attention]",
    "folds=5",
]


def resample_background_efficiency(reader, model):
    """Return the mean over folds of the efficiency at 50% signal efficiency, for each resample."""
    folds = reader.read_cell(model, SHOWER, SHOWER, SHOWER).folds
    return np.mean([bootstrap_metrics(jets)[EFFICIENCY, 1:] for jets in folds], axis=0)


def read_cpu_seconds(task_directory):
    result = read_task_result(task_directory)
    assert result, f"{task_directory}: the task is not complete"
    return result.cpu_seconds


def print_table(output_directory):
    index = read_result_index(output_directory)
    assert index
    reader, matrix = ScoreReader(output_directory, index), api.load_results(output_directory).matrix
    reference_efficiency = resample_background_efficiency(reader, REFERENCE_MODEL)
    print("| Model | AUC | Rejection | Rejection ratio to the CNN | CPU-minutes per fit |")
    for entry in api.load_taggers(output_directory).index.entries:
        cells = (matrix[entry.model, SHOWER, SHOWER, metric] for metric in ("auc", "rejection50"))
        rejection_ratio = reference_efficiency / resample_background_efficiency(reader, entry.model)
        score_files = index.score_files[entry.model][SHOWER].values()
        task_paths = [*entry.folds, *(path.parent for paths in score_files for path in paths)]
        cpu_seconds = sum(read_cpu_seconds(output_directory / path) for path in task_paths)
        columns = [
            f"`{entry.model}`",
            *(cell.text(cell.error) for cell in cells),
            f"{rejection_ratio.mean():.2f} ± {rejection_ratio.std():.2f}",
            f"{cpu_seconds / len(entry.folds) / 60:.2f}",
        ]
        print(f"| {' | '.join(columns)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", dest="output_directory", metavar="DIR", type=Path, required=True)
    parser.add_argument("--jets", dest="jets_per_class", metavar="N", type=int, default=20_000)
    args = parser.parse_args()
    study = api.load_study("paper", [*OVERRIDES, f"jets_per_class={args.jets_per_class}"])
    with open_monitor() as monitor:
        api.run(study, args.output_directory, monitor=monitor)
    print_table(args.output_directory)


if __name__ == "__main__":
    main()
