"""A tagger's inputs and outputs are taken as it defines them, or the study is rejected."""

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from support.flat_studies import get_auc, score_shower, train_study, write_flat_shower, write_study

from showerproof.errors import InputError

INPUTS = ["mass", "tau21", "n_constituents"]
LOADED_MODEL = (
    f"models: {{m: {{kind: fixed, factory: 'joblib:load', files: m.joblib, inputs: {INPUTS}}}}}"
)


@pytest.fixture(scope="module")
def jets(tmp_path_factory):
    """The jets of the default flat shower, with their labels."""
    directory = tmp_path_factory.mktemp("jets")
    write_study(directory, "models: {m: {kind: fixed, inputs: [mass]}}")
    return train_study(directory).get_scores("m", "fixed", "a")


def write_classifier(directory, inputs, labels):
    classifier = LogisticRegression(max_iter=1000).fit(inputs, labels)
    joblib.dump(classifier, directory / "m.joblib")
    write_study(directory, LOADED_MODEL)
    return classifier.predict_proba(inputs)


def test_columns_follow_the_stored_feature_names(tmp_path, jets):
    probabilities = write_classifier(tmp_path, jets[INPUTS[::-1]], jets.label)
    expected = roc_auc_score(jets.label, probabilities[:, 1])
    assert get_auc(train_study(tmp_path), "m") == pytest.approx(expected, abs=1e-5)
    with pytest.raises(InputError, match=r"it was fitted on \['n_constituents', 'tau21', 'mass'\]"):
        train_study(tmp_path, "models.m.inputs=[mass, tau21, c2_b1]")


@pytest.mark.parametrize(
    ("signal", "background"), [(["higgs"], ["qcd"]), ([0], [1, 2]), (["bb", "cc"], ["light"])]
)
def test_ambiguous_classes_must_be_named(tmp_path, jets, signal, background):
    labels = [(signal if label else background)[-(i % 2)] for i, label in enumerate(jets.label)]
    probabilities = write_classifier(tmp_path, jets[INPUTS].to_numpy(), labels)
    with pytest.raises(InputError, match="list them under `signal` and `background`"):
        train_study(tmp_path)
    with pytest.raises(InputError, match="it has no class 'top'"):
        train_study(tmp_path, "models.m.signal=top", f"models.m.background={background}")
    results = train_study(
        tmp_path, f"models.m.signal={signal}", f"models.m.background={background}"
    )
    scores = results.get_scores("m", "fixed", "a").score
    np.testing.assert_allclose(scores, probabilities[:, : len(signal)].sum(axis=1), rtol=1e-6)


def test_two_probability_columns_give_the_second(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import numpy\ndef load(): return lambda x: numpy.hstack([x, 1 - x])"
    )
    write_study(tmp_path, "models: {m: {kind: fixed, factory: 'mine:load', inputs: [tau21]}}")
    train_study(tmp_path)
    table = score_shower(tmp_path)
    np.testing.assert_allclose(table.score_m_fixed, 1 - table.tau21, rtol=1e-6)
    with pytest.raises(InputError, match=r"jets.*radius.*1"):
        score_shower(tmp_path, "jets.radius=0.8")


def test_verdict_names_an_inverted_or_useless_tagger_and_columns_stay_distinct(tmp_path):
    dummy = "{kind: sklearn, factory: 'sklearn.dummy:DummyClassifier'}"
    models = f"models: {{p: {dummy}, p_pythia: {dummy}, cut: {{kind: fixed, inputs: [tau21]}}}}"
    showers = {
        name: write_flat_shower(tmp_path, name, shower=shower)
        for name, shower in (("pythia_dire", "pythia-dire"), ("dire", "herwig-angular"))
    }
    write_study(tmp_path, models + "\nshared_events: independent", **showers)
    verdicts = train_study(tmp_path).verdicts
    assert (verdicts["p"].verdict, verdicts["cut"].verdict) == ("no separation", "inverted")
    assert "it has learnt nothing" in verdicts["p"].reason
    columns = pd.Series(score_shower(tmp_path, name="dire").columns)
    assert columns.str.startswith("score_p").sum() == 4
