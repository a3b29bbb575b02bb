"""Each row of the matrix trains on all of its jets, and only the verdict compares equal sizes."""

import numpy as np
import pytest
from support.flat_studies import JET_COUNT, train_study, write_flat_shower, write_study
from support.studies import get_task_mtimes

from showerproof.errors import InputError
from showerproof.run import api

STUDY = "models: {bdt: {trees: 10, patience: null}}\nshared_events: independent"


def write_weighted_study(directory, largest_weight):
    weight = np.where(np.arange(JET_COUNT) == 7, largest_weight, 1.0)
    second = write_flat_shower(directory, "b", range(JET_COUNT, 2 * JET_COUNT), weight=weight)
    write_study(directory, STUDY, a=write_flat_shower(directory, "a"), b=second)


def test_large_weight_in_one_shower_changes_no_other_row(tmp_path):
    write_weighted_study(tmp_path, 1)
    expected = train_study(tmp_path).get_scores("bdt", "a", "a")
    messages = []

    class RecordingMonitor(api.Monitor):
        def log_message(self, message):
            messages.append(message)

    write_weighted_study(tmp_path, 40)
    results = train_study(tmp_path, monitor=RecordingMonitor())
    assert results.get_scores("bdt", "a", "a").equals(expected)
    assert any("One background jet of b has the weight 40" in message for message in messages)
    sizes = results.index.sample_sizes
    assert sizes["a"]["signal"].training_size == JET_COUNT / 2
    signal_jets = (results.get_scores("bdt", "a", name).query("label == 1") for name in "ab")
    fold_sizes = [
        [weight.sum() ** 2 / (weight**2).sum() for _, weight in jets.groupby("fold").weight]
        for jets in signal_jets
    ]
    assert sizes["a"]["signal"].equal_size == pytest.approx(np.min(fold_sizes, axis=0).mean())
    assert sizes["b"]["signal"].training_size < 0.7 * JET_COUNT / 2


@pytest.mark.parametrize("weight", [1000, 1e6])
def test_weight_that_leaves_no_effective_jets_is_rejected_by_name(tmp_path, weight):
    write_weighted_study(tmp_path, weight)
    with pytest.raises(
        InputError, match=r"showers\.b: .*One signal jet of b has the weight 1(000|e)"
    ):
        train_study(tmp_path)
    assert not (tmp_path / "out/fits").exists()


def test_only_the_larger_shower_needs_further_fits_and_the_verdict_uses_them(tmp_path):
    large = write_flat_shower(tmp_path, "a", range(100, 1400))
    write_study(tmp_path, STUDY, a=large, b=write_flat_shower(tmp_path, "b", range(60)))
    results = train_study(tmp_path, "models.bdt={trees: 50, patience: null, learning_rate: 0.2}")
    fold_fits = [path for path in get_task_mtimes(tmp_path, "out/fits") if "fold" in path.name]
    assert len(fold_fits) == 2 * 2 + 2
    matched, other = (results.matrix["bdt", name, "a", "auc"].mean for name in "ab")
    loss = results.get_table("losses").set_index(["train", "test", "metric"]).loss["b", "a", "auc"]
    assert matched - other > 0.04
    assert loss < (matched - other) - 0.04
