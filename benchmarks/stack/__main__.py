"""The time of each stage against a baseline implementation with the standard HEP Python stack.

    python benchmarks/stack [NAME...] [--work DIR] [--study FILE --out DIR]

Each comparison checks that the two results agree, and prints the ratio of the times on one thread,
excluding imports and numba's compilation. Events are generated once and cached in the work
directory. Taggers train on the first shower of a study, which by default is generated there too.
"""

import argparse
import os
from pathlib import Path

os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"))

import jet_stages
import training_stages
from inputs import BenchmarkInputs

COMPARISONS = jet_stages.COMPARISONS | training_stages.COMPARISONS

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(COMPARISONS))
parser.add_argument(
    "--work", dest="work_directory", metavar="DIR", type=Path, default=Path("results/stack")
)
parser.add_argument("--study", dest="study_file", metavar="FILE", type=Path)
parser.add_argument("--out", dest="output_directory", metavar="DIR", type=Path)
args = parser.parse_args()
inputs = BenchmarkInputs(args.work_directory, args.study_file, args.output_directory)
print(f"{'':10} {'baseline':>10} {'showerproof':>11} {'ratio':>7} {'target':>7}")
for name in args.names or COMPARISONS:
    run_comparison, target_ratio = COMPARISONS[name]
    baseline_seconds, showerproof_seconds, description = run_comparison(inputs)
    print(
        f"{name:10} {baseline_seconds:8.3f} s {showerproof_seconds:9.3f} s "
        f"{baseline_seconds / showerproof_seconds:7.1f} {target_ratio:7}  {description}",
        flush=True,
    )
