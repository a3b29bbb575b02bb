"""Tests of fitting, saving and loading each kind of tagger, on toy samples."""

import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.special import expit
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from showerproof.errors import WorkError
from showerproof.models import catalogue
from showerproof.models.algorithms.boosting import fit_classifier
from showerproof.models.algorithms.device import use_device
from showerproof.models.algorithms.external import ExternalModel
from showerproof.models.algorithms.scaler import fit_scaler
from showerproof.models.algorithms.training_set import TrainingSet
from showerproof.models.fitting import fit_tagger
from showerproof.models.taggers.attention import Attention
from showerproof.models.taggers.bdt import Bdt
from showerproof.models.taggers.cnn import Cnn
from showerproof.models.taggers.dnn import Dnn
from showerproof.models.taggers.pfn import Pfn
from showerproof.models.taggers.user_estimator import UserEstimator

GAUSSIAN_OPTIMAL_AUC = norm.cdf(1)  # two unit Gaussians, sqrt(2) apart
SMALL_DNN = Dnn(layers=(32, 32), epochs=15)
SMALL_CNN = Cnn(filters=(4, 4), layers=(16,), epochs=6)


@pytest.fixture(autouse=True, scope="module")
def _keras_backend():
    use_device("auto")


def make_toy_observables(seed, jet_count=2000):
    rng = np.random.default_rng(seed)
    is_signal = np.arange(jet_count) % 2 == 0
    inputs = (rng.normal(size=(jet_count, 2)) + is_signal[:, None]) * [1e-3, 50] + [0, 125]
    return TrainingSet(inputs, is_signal, np.ones(jet_count))


def make_toy_images(seed, jet_count=600):
    """Return images with one non-zero pixel, in the upper half for signal."""
    rng = np.random.default_rng(seed)
    is_signal = np.arange(jet_count) % 2 == 0
    pixel_rows = rng.integers(3, 7, jet_count) + 6 * is_signal
    pixel_indices = pixel_rows * 16 + rng.integers(4, 12, jet_count)
    images = csr_array(
        (np.ones(jet_count, np.float32), (np.arange(jet_count), 3 * pixel_indices)),
        shape=(jet_count, 16 * 16 * 3),
    )
    return TrainingSet(images, is_signal, np.ones(jet_count))


def make_toy_clouds(seed, jet_count=800):
    """Return clouds of two to five particles, of which the first two are closer in signal."""
    rng = np.random.default_rng(seed)
    is_signal, clouds = np.arange(jet_count) % 2 == 0, np.zeros((jet_count, 6, 9), np.float16)
    clouds[:, :2, 0], clouds[:, 2:5, 0] = 0.4, 0.1 * (rng.random((jet_count, 3)) < 0.5)
    clouds[:, 1, 2] = np.where(is_signal, -0.2, -0.8) + rng.normal(0, 0.05, jet_count)
    return TrainingSet(clouds, is_signal, np.ones(jet_count))


@pytest.mark.parametrize(
    ("tagger", "make_sample", "optimal_auc"),
    [
        (Bdt(), make_toy_observables, GAUSSIAN_OPTIMAL_AUC),
        (Bdt(algorithm="exact", trees=150), make_toy_observables, GAUSSIAN_OPTIMAL_AUC),
        (SMALL_DNN, make_toy_observables, GAUSSIAN_OPTIMAL_AUC),
        (SMALL_CNN, make_toy_images, 1.0),
        (Pfn(epochs=6), make_toy_clouds, 1.0),
        (Attention(epochs=4, blocks=1), make_toy_clouds, 1.0),
    ],
)
def test_tagger_reaches_optimal_auc_and_gives_same_scores_after_loading(
    tmp_path, tagger, make_sample, optimal_auc
):
    fitted, test_set = fit_tagger(tagger, make_sample(1), seed=1), make_sample(2, 6000)
    scores = fitted.score(test_set.inputs)
    assert roc_auc_score(test_set.is_signal, scores) == pytest.approx(optimal_auc, abs=0.025)
    fitted.save(tmp_path)
    np.testing.assert_allclose(catalogue.load(tmp_path).score(test_set.inputs), scores, atol=1e-6)


@pytest.mark.parametrize("algorithm", ["histogram", "exact"])
def test_stored_trees_match_scikit_learn(algorithm):
    tagger, test_inputs = Bdt(algorithm=algorithm, trees=40), make_toy_observables(2).inputs
    training_set = make_toy_observables(1)._replace(weight=np.linspace(0.5, 1.5, 2000))
    expected = fit_classifier(tagger, training_set, 7).predict_proba(test_inputs)[:, 1]
    np.testing.assert_allclose(tagger.fit(training_set, 7).score(test_inputs), expected, atol=1e-9)


@pytest.mark.parametrize(
    "tagger",
    [
        Bdt(),
        SMALL_DNN,
        UserEstimator(
            factory="sklearn.neighbors:KNeighborsClassifier", options={"n_neighbors": 200}
        ),
    ],
)
def test_fit_applies_sample_weights(tagger):
    """The classes are the same Gaussian, and differ only through their weights."""
    x, is_signal = np.random.default_rng(0).normal(size=(4000, 1)), np.arange(4000) % 2 == 0
    weight = np.where(is_signal == (x[:, 0] > 0), 1.8, 0.2)
    fitted = fit_tagger(tagger, TrainingSet(x, is_signal, weight), seed=1)
    assert fitted.score(np.array([[-1.0], [1.0]])) == pytest.approx([0.1, 0.9], abs=0.08)


def test_network_fit_is_independent_of_other_fits_in_process():
    test_inputs = make_toy_observables(3).inputs
    first_fit = fit_tagger(SMALL_DNN, make_toy_observables(1), seed=1)
    first_scores = first_fit.score(test_inputs)
    second_scores = fit_tagger(SMALL_DNN, make_toy_observables(2), seed=2).score(test_inputs)
    assert not np.array_equal(second_scores, first_scores)
    np.testing.assert_array_equal(first_fit.score(test_inputs), first_scores)
    np.testing.assert_array_equal(
        fit_tagger(SMALL_DNN, make_toy_observables(1), seed=1).score(test_inputs),
        first_scores,
    )


def test_network_scores_sparse_images_as_keras_scores_dense_ones():
    """The images have 0 to 300 filled pixels, and their count is not a multiple of a batch."""
    rng = np.random.default_rng(0)
    images = rng.random((301, 16 * 16 * 3), np.float32)
    images *= rng.permuted(np.arange(images.shape[1]) < np.arange(301)[:, None], axis=1)
    jets = TrainingSet(csr_array(images), np.arange(301) > 150, np.ones(301))
    fitted, network = SMALL_CNN.fit(jets, seed=1), SMALL_CNN.build_model((16, 16, 3))
    network.set_weights(fitted.weights)
    expected = expit(network.predict_on_batch(fitted.scaler(jets.inputs))[:, 0])
    np.testing.assert_allclose(fitted.score(jets.inputs), expected, atol=1e-5)


def test_network_parameter_counts_match_paper():
    def count_dense_parameters(*widths):
        return sum((fan_in + 1) * fan_out for fan_in, fan_out in pairwise(widths))

    dnn_count = count_dense_parameters(6, 224, 928, 288, 1024, 1)
    assert Dnn().build_model((6,)).count_params() == dnn_count
    convolution_count = count_dense_parameters(25 * 3, 96) + count_dense_parameters(25 * 96, 32)
    head_count = count_dense_parameters(7 * 7 * 32, 350, 400, 1)
    assert Cnn().build_model((40, 40, 3)).count_params() == convolution_count + head_count


@pytest.mark.parametrize("tagger", [Pfn(), Attention()], ids=["pfn", "attention"])
def test_particle_network_is_invariant_under_permutation_and_padding_values(tagger):
    model = tagger.build_model((12, 9))
    rng = np.random.default_rng(0)
    jets = rng.uniform(0.1, 1, (4, 12, 9)).astype(np.float32)
    jets[:, 7:] = 0
    permuted_jets = jets.copy()
    permuted_jets[:, :7], permuted_jets[:, 7:, 1:] = jets[:, rng.permutation(7)], 0.5
    assert np.ptp(model(jets)) > 1e-3
    np.testing.assert_allclose(model(permuted_jets), model(jets), atol=1e-5)


def test_image_scaler_applies_variance_floor():
    """A pixel that is non-zero in every image is standardised; a rare one stays below 1."""
    rng = np.random.default_rng(0)
    images = np.zeros((5000, 16 * 16 * 3), np.float32)
    images[:, 0], images[0, 3] = rng.uniform(size=5000), 0.01
    training_set = TrainingSet(csr_array(images), np.arange(5000) % 2 == 0, np.ones(5000))
    scaled = fit_scaler(training_set)(training_set.inputs).reshape(5000, -1)
    assert (scaled[:, 0].mean(), scaled[:, 0].std()) == pytest.approx((0, 1), abs=1e-3)
    assert abs(scaled[:, 1:]).max() < 1


def test_use_device_raises_error_if_requested_gpu_is_missing():
    if use_device("auto") == "gpu":
        pytest.skip("this machine has a GPU")
    with pytest.raises(WorkError, match="finds no GPU"):
        use_device("gpu")


def test_importing_models_does_not_import_coffea_fastjet_or_tensorflow():
    code = (
        "import sys, showerproof.models.catalogue, showerproof.models.algorithms.boosting; "
        "print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"coffea", "fastjet", "tensorflow"} & set(modules)


def test_scoring_turns_tf32_off_and_restores_it():
    tensorflow = pytest.importorskip("tensorflow")
    is_enabled = tensorflow.config.experimental.tensor_float_32_execution_enabled
    model = ExternalModel(lambda inputs: np.full(len(inputs), is_enabled()))
    assert model.score(np.zeros((2, 1))).tolist() == [0, 0]
    assert is_enabled()
