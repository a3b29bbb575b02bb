"""The code of docs/tutorial.md, and `jets_per_class: auto` on its last study."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from support.flat_studies import IN_PROCESS_EXECUTOR
from support.studies import COMMAND, get_task_mtimes

from showerproof.analysis.results.advice import describe_next_step, describe_scope
from showerproof.errors import InputError
from showerproof.run import api

TUTORIAL = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()
FAST_OVERRIDES = [
    *(f"showers.{name}.settings=['PartonLevel:MPI = off']" for name in ("pythia", "fsr-up")),
    "working_points=[0.8]",
    "max_cpu_hours=0.03",
]

pytestmark = pytest.mark.xdist_group("tutorial")


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory):
    """The directory in which the tutorial was followed, and the output of its commands."""
    directory = tmp_path_factory.mktemp("tutorial")
    for name, text in re.findall(r"(?s)as `([\w.]+)`:\n\n```\w+\n(.*?)```", TUTORIAL):
        (directory / name).write_text(text)
    script = "".join(re.findall(r"(?s)```sh\n(.*?)```", TUTORIAL))
    environment = {**os.environ, "PATH": f"{Path(COMMAND).parent}:{os.environ['PATH']}"}
    output = subprocess.check_output(
        ["sh", "-ec", script], cwd=directory, env=environment, text=True
    )
    return directory, output


def train_auto_study(directory, *overrides):
    study = api.load_study(directory / "top.yaml", [*FAST_OVERRIDES, *overrides])
    for stage in api.generate, api.process, api.train:
        stage(study, directory / "out", IN_PROCESS_EXECUTOR)
    return study, api.load_results(directory / "out")


def test_tutorial_commands_print_what_it_quotes(tutorial):
    _, output = tutorial
    quotes = re.findall(r"(?m)^> (\S.*)", TUTORIAL)
    assert len(quotes) > 3
    assert [quote for quote in quotes if quote not in output] == []
    without, with_variations = re.findall(r"significance: (\S+)", output)
    assert f"from {without} to {with_variations}" in TUTORIAL
    assert "or for 2 CPU-hours" in output


def test_auto_size_reaches_target_and_repeats_its_decisions_after_clean(tutorial):
    directory, targets = tutorial[0], {"signal": 0.25, "background": 0.08}
    study, results = train_auto_study(directory, f"target_precision={targets}")
    shifts = results.get_table("shifts").query("test == 'fsr-up' and pt_low.isna()")
    widths = ((shifts["high"] - shifts["low"]) / 2).groupby(shifts["class"]).max()
    assert results.index.sizing.half_widths == pytest.approx(widths.to_dict(), rel=1e-3)
    assert all(0.5 * targets[label] < widths[label] <= targets[label] for label in targets)
    sizes = results.index.sample_sizes["pythia"]
    assert sizes["background"].jet_count > 2 * sizes["signal"].jet_count
    assert "reached target_precision" in describe_scope(results.index)

    api.clean(directory / "out")
    mtimes = get_task_mtimes(directory / "out", "")
    api.train(study, directory / "out", IN_PROCESS_EXECUTOR)
    assert get_task_mtimes(directory / "out", "") == mtimes


def test_auto_size_stops_within_budget_and_advises_valid_settings(tutorial):
    directory, _ = tutorial
    _, results = train_auto_study(directory, "max_cpu_hours=0.008")
    sizing = results.index.sizing
    assert 0.3 < sizing.cpu_seconds / (3600 * 0.008) < 1.2
    assert sizing.seconds_needed > 5 * sizing.cpu_seconds
    assert "stopped at max_cpu_hours" in describe_scope(results.index)
    advice = describe_next_step(results.verdicts.values(), results.index)
    overrides = ["".join(groups) for groups in re.findall(r"--set (?:'(.*?)'|([^`]*))", advice)]
    target = api.load_study(directory / "top.yaml", overrides).target_precision
    assert 0.02 != target.signal < sizing.half_widths["signal"]


@pytest.mark.parametrize(
    ("preset", "override", "message"),
    [
        ("top", "max_cpu_hours=3", "max_cpu_hours: it has no effect without"),
        ("top", "target_precision={signal: 0.1}", "target_precision: it has no effect without"),
        ("top", "jets_per_class=Auto", "jets_per_class: expected a number or auto, found 'Auto'"),
        ("top", "jets_per_class=5", "jets_per_class: .*greater than or equal to 10"),
        ("example", "jets_per_class=auto", "auto needs a shower with a `generator`"),
    ],
)
def test_ineffective_auto_settings_are_rejected(preset, override, message):
    with pytest.raises(InputError, match=message):
        api.load_study(preset, [override])
