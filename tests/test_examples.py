"""The scripts in examples/."""

import re
import subprocess
import sys
from pathlib import Path

from matplotlib.image import imread
from support import user_files

EXAMPLES = Path(__file__).parents[1] / "examples"


def run_example(name, *arguments, cwd):
    command = [sys.executable, EXAMPLES / name, *arguments]
    return subprocess.check_output(command, cwd=cwd, text=True)


def test_study_script_prints_verdicts_and_aucs(study_copy):
    output = run_example("run_a_study.py", "tiny.yaml", "out", cwd=study_copy)
    assert "bdt: too few jets to tell" in output
    assert "trained on strong, its AUC on default is 0." in output


def test_histogram_script_draws_a_figure(completed_study, tmp_path):
    run_example("plot_histogram.py", completed_study / "out", "tau21", "tau21.png", cwd=tmp_path)
    assert imread(tmp_path / "tau21.png").std() > 0.05


def test_coffea_script_is_short_and_scores_a_delphes_file(completed_study, tmp_path):
    assert len((EXAMPLES / "coffea_delphes.py").read_text().splitlines()) < 30
    user_files.write_delphes(tmp_path / "delphes.root", False)
    output = run_example("coffea_delphes.py", "delphes.root", completed_study / "out", cwd=tmp_path)
    assert "3 jets, with a mean mass of 126.0 GeV" in output
    assert re.search(r"score_bdt_strong > 0.5 keeps \d+% of them", output)
