"""The tables and the figure of docs/reproduction.md.

    python benchmarks/reproduction --out DIR [PART]...

The parts `matrix`, `claims` and `weights` need only the `example` preset. `mass` and `herwig` take
an hour of CPU together. The others generate 20,000 Pythia simple jets per class, which takes about
two CPU-hours including the fits.
"""

import argparse
from pathlib import Path

import claims
import comparison
import differences
import herwig_excess
import learning_curve
import mass_window

PARTS = {
    "matrix": comparison.print_matrix_comparison,
    "claims": claims.print_claim_statistics,
    "large": claims.print_large_study_aucs,
    "curve": learning_curve.measure_learning_curve,
    "window": differences.print_image_window_effect,
    "jet": differences.print_jet_choice_and_spectrum_effects,
    "mass": mass_window.print_mass_window_effect,
    "herwig": herwig_excess.print_herwig_causes,
    "weights": differences.print_dire_weight_effect,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--out", dest="output_directory", metavar="DIR", type=Path, required=True)
    args = parser.parse_args()
    for name in args.parts or PARTS:
        print(f"\n## {name}", flush=True)
        PARTS[name](args.output_directory.resolve())
