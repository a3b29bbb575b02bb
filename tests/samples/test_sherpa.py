"""Sherpa's processes, weights, variations and cached grids, and its failures."""

import numpy as np
import pytest
from support.generation import HARD_PT, compute_significance, generate_sample, write_wrapper

from showerproof.errors import InputError, WorkError
from showerproof.samples.generators import sherpa_run, supervision
from showerproof.samples.generators.sherpa_card import list_variation_options
from showerproof.samples.generators.variations import Variation
from showerproof.samples.processes.hard_range import HardRange
from showerproof.samples.processes.z_qcd import ZQcd

# One worker makes the grids, so that no other waits for them.
pytestmark = [pytest.mark.usefixtures("sherpa"), pytest.mark.xdist_group("sherpa")]

SHERPA = {"generator": "sherpa"}


@pytest.mark.parametrize(("name", "mass"), [("top-qcd", 173), ("w-qcd", 80.4), ("z-qcd", 91.2)])
def test_signal_jets_have_the_mass_of_their_resonance(tmp_path, name, mass):
    sample = generate_sample(tmp_path, SHERPA, 60, "signal", process={"name": name})
    *_, before_match, matched = (row["events"] for row in sample.cut_flow.values())
    assert matched > 0.6 * before_match > 12
    assert np.median(sample.compute_observable("sd_mass")) == pytest.approx(mass, abs=6)
    assert (np.mean(sample.compute_observable("flavour") == 5) > 0.9) == (name == "top-qcd")
    particles = sample.events.particles
    np.testing.assert_allclose(particles.sum(particles.p4[:, 3]), 14e3, 1e-3)
    assert not np.isin(particles.pdg, [111, 310, 3122]).any()  # they decay, as in Pythia


def test_weighted_spectrum_below_the_selection_agrees_with_pythia(tmp_path):
    """The hard range is biased, so wrong weights would change their mean severalfold."""
    keys = {"process": {"name": "z-qcd", "pt": None}, "selection": {"truth_match": "none"}}
    cut_flow = generate_sample(tmp_path, SHERPA, 250, "signal", **keys).cut_flow
    hard_events = ZQcd().generate_events(HardRange(250, 425, 1500), "signal", 1, range(2000))
    mean_weight = cut_flow["hard events"]["sum_w"] / 250
    assert mean_weight == pytest.approx(hard_events.weight.mean(), rel=0.15)
    assert mean_weight > 2


@pytest.mark.parametrize("component", ["fsr", "isr"])
def test_variation_up_radiates_more_than_down(tmp_path, component):
    showers = (SHERPA | {"variation": f"{component}-{end}"} for end in ("up", "down"))
    up, down = (generate_sample(tmp_path, s, 150, selection={"pt": HARD_PT}) for s in showers)
    assert compute_significance(up.count_particles(2), down.count_particles(2)) > 2.5


def test_variations_start_from_sherpas_own_coupling_factors(tmp_path, monkeypatch):
    default = generate_sample(tmp_path, SHERPA, 10)
    options = [list_variation_options(Variation(name, 0))[0] for name in ("fsr", "isr")]
    monkeypatch.setattr(sherpa_run, "list_variation_options", lambda _: options)
    explicit = generate_sample(tmp_path, SHERPA, 10)
    np.testing.assert_array_equal(explicit.events.particles.p4, default.events.particles.p4)


def test_same_seed_gives_same_events_without_integrating_again(sherpa, tmp_path, monkeypatch):
    first = generate_sample(tmp_path, SHERPA, 10)
    script = f'echo "$@" >> {tmp_path}/calls; exec $REAL "$@" | tee -a {tmp_path}/log'
    monkeypatch.setenv("SHOWERPROOF_SHERPA", str(write_wrapper(tmp_path, sherpa, script)))
    second = generate_sample(tmp_path, SHERPA, 10)
    np.testing.assert_array_equal(first.events.particles.p4, second.events.particles.p4)
    assert (tmp_path / "calls").read_text().count("-R") == 1
    assert "Starting the calculation" not in (tmp_path / "log").read_text()
    assert first.events.hard_event.min() > 1e9  # no other generator has these hard events


@pytest.mark.parametrize(
    ("command", "error", "message"),
    [
        ('exec $REAL "${@/-e20/-e12}"', WorkError, "wrote 12 of 20 events"),
        ("kill -SEGV $$", WorkError, r"Sherpa was ended by a signal \(Segmentation fault"),
        ("while :; do :; done", InputError, "made no event in 3 CPU-seconds"),
    ],
)
def test_failing_sherpa_gives_clear_error(sherpa, tmp_path, monkeypatch, command, error, message):
    if error is InputError:
        monkeypatch.setattr(supervision, "MAX_CPU_SECONDS_PER_EVENT", 3)
    script = f'if [ "$1" = -e20 ]; then {command}; fi; exec $REAL "$@"'
    monkeypatch.setenv("SHOWERPROOF_SHERPA", str(write_wrapper(tmp_path, sherpa, script)))
    with pytest.raises(error, match=message):
        generate_sample(tmp_path, SHERPA, 20)
