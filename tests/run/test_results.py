"""`api.load_results`, and the tables, scores and figures that it gives."""

import shutil

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from sklearn.metrics import roc_auc_score
from support.flat_studies import IN_PROCESS_EXECUTOR

from showerproof.analysis.report.figures.style import save_figure, use_figure_style
from showerproof.analysis.results.matrix import Cell, Matrix
from showerproof.errors import InputError
from showerproof.models import catalogue
from showerproof.run import api


@pytest.fixture
def results(completed_study):
    return api.load_results(completed_study / "out")


@pytest.mark.parametrize("name", ["matrix", "verdict", "losses", "behaviour"])
def test_table_has_the_content_of_its_csv_file(results, name):
    expected = pd.read_csv(results.directory / f"{name}.csv").drop(columns="format")
    table = results.get_table(name)
    assert list(table.columns) == list(expected.columns)
    text_columns = expected.columns.intersection(["note", "cause"])  # pandas reads "" as NaN
    assert table[text_columns].values.tolist() == expected[text_columns].fillna("").values.tolist()
    pd.testing.assert_frame_equal(
        table.drop(columns=text_columns), expected.drop(columns=text_columns)
    )


def test_names_that_look_like_numbers_or_missing_values_stay_text(tmp_path):
    cells = [Cell("1e3", train, "007", "auc", 0.5, np.nan) for train in ("NA", "null", "None")]
    Matrix(cells).write(tmp_path / "matrix.csv")
    results = api.load_results(tmp_path)
    assert [cell[:5] for cell in results.matrix] == [cell[:5] for cell in cells]
    assert results.get_table("matrix")["std"].isna().all()


def test_each_jet_has_the_score_of_the_fit_of_its_own_fold(results):
    jets = results.get_scores("bdt", "strong", "default")
    assert list(jets.columns[:5]) == ["event", "label", "weight", "fold", "score"]
    entry = api.load_taggers(results.directory).index.entries[1]
    aucs = []
    for fold, fit in enumerate(entry.folds):
        rows = jets[jets.fold == fold]
        inputs = rows[list(entry.settings.inputs)].to_numpy()
        np.testing.assert_array_equal(
            rows.score, catalogue.load(results.directory / fit).score(inputs)
        )
        aucs.append(roc_auc_score(rows.label, rows.score, sample_weight=rows.weight))
    expected_auc = results.matrix["bdt", "strong", "default", "auc"].mean
    assert np.mean(aucs) == pytest.approx(expected_auc, abs=1e-5)


@pytest.mark.parametrize("name", ["matrix-auc", "images-shower-differences"])
def test_created_figure_equals_the_published_one(results, name, tmp_path):
    with use_figure_style():
        image, _ = save_figure(results.create_figure(name), tmp_path, name)
    np.testing.assert_array_equal(imread(image), imread(results.directory / f"figures/{name}.png"))


def test_unknown_figure_lists_every_published_figure(results):
    with pytest.raises(InputError, match="there is no figure 'roc'") as error:
        results.create_figure("roc")
    names = str(error.value).partition("the valid names are ")[2].split(", ")
    assert set(names) == {path.stem for path in results.directory.glob("figures/*")}


@pytest.mark.parametrize(
    ("method", "arguments", "valid_names"),
    [
        (
            "get_table",
            ["shift"],
            "matrix, verdict, losses, behaviour, shifts, comparisons, uncertainties, causes",
        ),
        ("get_scores", ["cnn", "default", "default"], "bdt"),
        ("get_scores", ["bdt", "fixed", "default"], "default, strong"),
        ("get_scores", ["bdt", "default", "herwig"], "default, strong"),
    ],
)
def test_unknown_name_lists_the_valid_ones(results, method, arguments, valid_names):
    with pytest.raises(InputError, match=f"the valid names are {valid_names}$"):
        getattr(results, method)(*arguments)


def test_results_need_no_study_or_events_and_name_a_missing_file(study_copy):
    for name in "tiny.yaml", "out/study.yaml":
        (study_copy / name).unlink()
    for name in "events", "fits":
        shutil.rmtree(study_copy / "out" / name)
    results = api.load_results(study_copy / "out")
    assert len(results.get_scores("bdt", "default", "strong")) >= 400
    shutil.rmtree(study_copy / "out/scores")
    with pytest.raises(InputError, match=r"a stored file is missing .*scores\.parquet"):
        results.get_scores("bdt", "default", "strong")
    with pytest.raises(InputError, match="no study has been trained"):
        api.load_results(study_copy)


def test_results_keep_their_values_after_a_later_run(study_copy):
    first = api.load_results(study_copy / "out")
    study = api.load_study(study_copy / "tiny.yaml", ["models={other: {kind: perceptron}}"])
    api.train(study, study_copy / "out", IN_PROCESS_EXECUTOR)
    assert (first.matrix.models, list(first.verdicts)) == (["bdt"], ["bdt"])
    assert len(first.get_scores("bdt", "default", "default")) >= 400
