"""Tests of the `plot` command."""

import numpy as np
import pytest
from support.studies import run_cli

from showerproof.analysis.report.figures.overlay import plot_overlay
from showerproof.errors import InputError
from showerproof.processors.histograms import read_histograms
from showerproof.run import api


def test_plot_command_writes_1d_and_2d_histograms(completed_study, tmp_path):
    result = run_cli("plot", completed_study / "out", "tau21", "lund_plane", "--out", tmp_path)
    assert result.returncode == 0, result.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"published.json"} | {
        f"{name}.{extension}" for name in ("tau21", "lund_plane") for extension in ("png", "pdf")
    }
    (tmp_path / "tau21.pdf").write_text("my work")
    with pytest.raises(InputError, match=r"tau21\.pdf has changed since"):
        api.plot(completed_study / "out", ["tau21"], out=tmp_path)


def test_overlay_has_unit_area_and_ratio_to_reference(completed_study):
    histograms = read_histograms(completed_study / "out/histograms.root")
    tau21_by_shower = {name: histograms[f"{name}/signal/tau21"] for name in ("default", "strong")}
    main_axes, ratio_axes = plot_overlay({"Higgs": tau21_by_shower}, "strong").axes
    default, strong = (patch.get_data() for patch in main_axes.patches[::2])
    assert default.values @ np.diff(default.edges) == pytest.approx(1)
    is_filled = strong.values > 0
    ratio = ratio_axes.patches[0].get_data().values
    assert ratio[is_filled] == pytest.approx(default.values[is_filled] / strong.values[is_filled])


def test_unknown_histogram_error_suggests_closest_name(completed_study):
    with pytest.raises(InputError, match="did you mean 'tau21'"):
        api.plot(completed_study / "out", ["tau_21"])
