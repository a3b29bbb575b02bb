"""ONNX and PyTorch taggers, against the same computation in NumPy."""

import json
import sys
from pathlib import Path

import awkward as ak
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from skl2onnx import to_onnx
from sklearn.linear_model import LogisticRegression
from support.flat_studies import read_reference_events, score_shower, train_study, write_study
from support.onnx_models import WEIGHTS, write_model, write_preprocess
from support.studies import run_cli

from showerproof.errors import InputError
from showerproof.jets.user_observables import convert_to_vectors
from showerproof.models.algorithms.class_scores import ScoreDefinition
from showerproof.models.outside.networks import OnnxNetwork
from showerproof.models.outside.particle_variables import VARIABLES, ParticleKinematics
from showerproof.models.outside.preprocessing import PreprocessBuilder
from showerproof.models.taggers.fixed import Fixed
from showerproof.models.taggers.onnx_model import OnnxTagger
from showerproof.run.study.presets import preset_text

PUBLIC_FILES = Path(__file__).parents[3] / "shared/files"
OBSERVABLES = np.random.default_rng(0).random((50, 2)) * [200, 1]
LOGITS = OBSERVABLES @ WEIGHTS
A_AGAINST_B = {"signal": ["a"], "background": ["b"]}
DENSE_BODY = "y = MatMul(x, weights)"


@pytest.fixture(scope="module")
def jets():
    """Thirty jets, with their constituents by descending pT."""
    particles = convert_to_vectors(read_reference_events("signal").take(np.arange(30)).particles)
    return particles[ak.argsort(-particles.pt)]


def score_onnx(path, inputs, **settings):
    has_source = settings.keys() & {"preprocess", "input_function"}
    settings = settings if has_source else {"inputs": ["mass", "tau21"], **settings}
    return OnnxTagger(file=str(path), **settings).load(Path()).score(inputs)


@pytest.mark.parametrize(
    ("labels", "settings"),
    [((0, 1), {}), (("qcd", "higgs"), {"signal": "higgs", "background": "qcd"})],
)
def test_scikit_learn_export_with_zipmap(tmp_path, labels, settings):
    classifier = LogisticRegression().fit(
        OBSERVABLES, np.take(labels, 1 * (OBSERVABLES[:, 1] > 0.5))
    )
    path = tmp_path / "m.onnx"
    path.write_bytes(to_onnx(classifier, OBSERVABLES[:1].astype(np.float32)).SerializeToString())
    expected = classifier.predict_proba(OBSERVABLES)[:, list(classifier.classes_).index(labels[1])]
    np.testing.assert_allclose(score_onnx(path, OBSERVABLES, **settings), expected, atol=1e-6)


@pytest.mark.parametrize("batch_size", ["N", 1, 16])
def test_logits_with_any_batch_size(tmp_path, batch_size):
    signature = f"(float[{batch_size}, 2] x) => (float[{batch_size}, 3] y)"
    path = write_model(tmp_path / "m.onnx", signature, DENSE_BODY)
    settings = {"classes": ["a", "b", "c"], **A_AGAINST_B}
    scores = score_onnx(path, OBSERVABLES, activation="softmax", **settings)
    np.testing.assert_allclose(scores, expit(LOGITS[:, 0] - LOGITS[:, 1]), atol=1e-5)
    with pytest.raises(InputError, match=r"must be probabilities.*set `activation`"):
        score_onnx(path, OBSERVABLES, **settings)
    with pytest.raises(InputError, match="list them under `signal` and `background`"):
        score_onnx(path, OBSERVABLES, activation="softmax")


def test_regression_after_the_probabilities_and_several_outputs(tmp_path):
    body = (
        "z = MatMul(x, weights) p = Softmax(z) y = Concat<axis=1>(p, z) label = ArgMax<axis=1>(z)"
    )
    signature = "(float[N, 2] x) => (int64[N, 1] label, float[N, 6] y, float[N, 3] z)"
    path = write_model(tmp_path / "m.onnx", signature, body)
    expected = softmax(LOGITS, axis=1)[:, [0, 2]].sum(axis=1)
    classes = {"signal": [0, 2], "background": [1]}
    np.testing.assert_allclose(score_onnx(path, OBSERVABLES, **classes), expected, atol=1e-5)
    scores = score_onnx(path, OBSERVABLES, outputs="z", activation="softmax", **classes)
    np.testing.assert_allclose(scores, expected, atol=1e-5)


def test_function_output_is_taken_as_probabilities_or_logits_only_if_that_is_certain():
    definition, probabilities = ScoreDefinition(["0"], ["1"]), softmax(LOGITS, axis=1)
    for output in np.column_stack([probabilities, OBSERVABLES]), LOGITS, LOGITS[:, :2]:
        scores = definition.compute_scores(output)
        np.testing.assert_allclose(scores, expit(LOGITS[:, 0] - LOGITS[:, 1]))
    with pytest.raises(InputError, match="Set `activation`"):
        definition.compute_scores(expit(LOGITS))


def test_classes_must_name_whole_outputs(tmp_path):
    body = "embedding = Softmax(x) z = MatMul(x, weights) y = Softmax(z)"
    signature = "(float[N, 2] x) => (float[N, 2] embedding, float[N, 3] y)"
    path = write_model(tmp_path / "m.onnx", signature, body)
    with pytest.raises(InputError, match="list those with the scores under `outputs`"):
        score_onnx(path, OBSERVABLES, classes=["a", "b", "c"], **A_AGAINST_B)


@pytest.mark.parametrize(
    ("names", "expected"), [({"b": 1, "a": 0}, ["a", "b"]), ({"truth_label": "label"}, [])]
)
def test_mapping_of_output_names_gives_classes_only_with_indices(tmp_path, names, expected):
    path = write_preprocess(tmp_path / "p.json", {"x": ["part_px"]}, var_length=4)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"output_names": names}))
    assert list(PreprocessBuilder({}, str(path), {}).list_classes()) == expected


def test_model_that_mixes_the_jets_of_a_batch_is_run_jet_by_jet(tmp_path):
    body = "m = ReduceMax<axes=[0]>(x) s = Add(x, m) y = ReduceSum<axes=[1]>(s)"
    path = write_model(tmp_path / "m.onnx", "(float[N, 2] x) => (float[N, 1] y)", body)
    np.testing.assert_allclose(
        score_onnx(path, OBSERVABLES), 2 * OBSERVABLES.sum(axis=1), rtol=1e-5
    )


def test_unpadded_inputs_and_scalar_outputs(tmp_path, jets):
    (tmp_path / "mine.py").write_text(
        "import awkward as ak, numpy as np\n"
        "def build(p):\n"
        "    tracks = ak.concatenate([p.pt[..., None], p.charge[..., None]], axis=-1)\n"
        "    return {'jet': np.asarray(ak.num(p))[:, None], 'tracks': tracks}\n"
    )
    body = (
        "s = ReduceSum<keepdims=0>(tracks) n = ReduceSum<keepdims=0>(jet) t = Add(s, n) "
        "m_pb = Div(n, t) m_pu = Div(s, t) origin = Cast<to=3>(tracks)"
    )
    signature = (
        "(float[1, 1] jet, float[P, 2] tracks) => (float m_pb, float m_pu, int8[P, 2] origin)"
    )
    path = write_model(tmp_path / "m.onnx", signature, body)
    settings = {
        "input_function": f"{tmp_path}/mine.py:build",
        "signal": "m_pb",
        "background": "m_pu",
    }
    expected = ak.num(jets) / (ak.num(jets) + ak.sum(jets.pt + jets.charge, axis=1))
    np.testing.assert_allclose(score_onnx(path, jets, **settings), expected, rtol=1e-5)


def test_inputs_that_are_flat_over_all_jets(tmp_path, jets):
    (tmp_path / "mine.py").write_text(
        "import awkward as ak, numpy as np\n"
        "def build(p):\n"
        "    owners = np.repeat(np.eye(len(p)), np.asarray(ak.num(p)), axis=1)\n"
        "    return {'x': np.asarray(ak.flatten(p.E))[:, None], 'owners': owners}\n"
    )
    signature = "(float[P, 1] x, float[N, P] owners) => (float[N, 1] y)"
    path = write_model(tmp_path / "m.onnx", signature, "y = MatMul(owners, x)")
    scores = score_onnx(path, jets, input_function=f"{tmp_path}/mine.py:build")
    np.testing.assert_allclose(scores, ak.sum(jets.E, axis=1), rtol=1e-5)


@pytest.mark.parametrize(
    ("reduction", "lengths", "is_trimmed"),
    [
        ("Sum", {"var_length": 80}, True),
        ("Mean", {"var_length": 80}, False),
        ("Mean", {"min_length": 60, "max_length": 80}, True),
    ],
)
def test_padding_is_trimmed_only_if_the_outputs_stay_equal(
    tmp_path, monkeypatch, jets, reduction, lengths, is_trimmed
):
    body = (
        f"s = Reduce{reduction}<axes=[2], keepdims=0>(x) z = MatMul(s, weights) "
        "c = Constant<value=float {0.01}>() t = Mul(z, c) y = Sigmoid(t)"
    )
    path = write_model(tmp_path / "m.onnx", "(float[N, 2, P] x) => (float[N, 3] y)", body)
    groups = {"x": ["part_pt_log", "part_deta"], "unused": ["part_d0"]}
    preprocess = write_preprocess(tmp_path / "p.json", groups, **lengths)
    shapes, compute_outputs = [], OnnxNetwork.compute_outputs

    def record_shape(network, tensors):
        shapes.append(tensors["x"].shape)
        return compute_outputs(network, tensors)

    monkeypatch.setattr(OnnxNetwork, "compute_outputs", record_shape)
    scores = score_onnx(path, jets, preprocess=str(preprocess), **A_AGAINST_B)
    axis = ak.sum(jets, axis=1)
    variables = np.log(jets.pt), (jets.eta - axis.eta) * np.sign(axis.eta)
    scaled = [np.minimum(np.maximum((values[:, :80] - 0.5) * 2, -5), 5) for values in variables]
    sums = np.column_stack([np.asarray(ak.sum(values, axis=1)) for values in scaled])
    if reduction == "Mean":
        sums /= np.clip(np.asarray(ak.num(jets)), lengths.get("min_length", 80), 80)[:, None]
    probabilities = expit(0.01 * sums @ WEIGHTS)[:, :2]
    np.testing.assert_allclose(scores, probabilities[:, 0] / probabilities.sum(axis=1), atol=1e-5)
    assert (len({shape[2] for shape in shapes[-8:]}) > 1) == is_trimmed


def test_variables_match_the_vector_library(jets):
    axis, particles = ak.sum(jets, axis=1), ParticleKinematics(jets)
    along_jet = jets.to_3D().dot(axis.to_3D().unit())
    energy = np.sqrt(jets.p**2 + 0.13957**2)
    for name, expected in {
        "jet_pfcand_deta": axis.eta - jets.eta,
        "pfcand_phirel": jets.deltaphi(axis),
        "part_deltaR": jets.deltaR(axis),
        "part_logerel": np.log(jets.E / axis.E),
        "part_pz_scale": jets.pz * 500 / axis.pt,
        "jet_pfcand_etarel": 0.5 * np.log((energy + along_jet) / (energy - along_jet)),
        "part_isNeutralHadron": (jets.charge == 0) & (jets.pdg != 22),
    }.items():
        np.testing.assert_allclose(
            1.0 * VARIABLES[name](particles), 1.0 * ak.flatten(expected), 1e-6, 1e-9
        )


def test_missing_variables_are_rejected_before_generation_unless_defined(tmp_path):
    body = "s = ReduceSum<axes=[2], keepdims=0>(x) y = MatMul(s, weights)"
    write_model(tmp_path / "model.onnx", "(float[N, 2, P] x) => (float[N, 3] y)", body)
    write_preprocess(
        tmp_path / "preprocess.json", {"x": ["part_d0", "pfcand_puppiw"]}, var_length=64
    )
    (tmp_path / "study.yaml").write_text(preset_text("onnx"))
    model = "models.my-tagger"
    overrides = [f"{model}.signal=a", f"{model}.background=b", f"{model}.activation=softmax"]
    with pytest.raises(InputError, match=f"{model}: .*variables part_d0, pfcand_puppiw of"):
        train_study(tmp_path, *overrides, "showers={a: {generator: pythia}}")
    assert not (tmp_path / "out/events").exists()

    (tmp_path / "mine.py").write_text("def d0(p): return p.charge * 1.0")
    overrides += [
        f"{model}.variables={{pfcand_puppiw: 1, part_d0: 'mine:d0'}}",
        "selection.pt=[450, 500]",
    ]
    results = train_study(tmp_path, *overrides)
    assert "pfcand_puppiw = 1" in results.index.study.assumptions["my-tagger"]
    with pytest.raises(InputError, match="`variables` has part_dz, which it does not read"):
        train_study(tmp_path, *overrides, f"{model}.variables.part_dz=0")


def test_external_data_is_tracked_and_tensorflow_is_not_imported(tmp_path, monkeypatch):
    options = {"save_as_external_data": True, "location": "m.data", "size_threshold": 0}
    write_model(tmp_path / "m.onnx", "(float[N, 2] x) => (float[N, 3] y)", DENSE_BODY, **options)
    classes = "activation: softmax, signal: 0, background: 1"
    write_study(
        tmp_path, f"models: {{m: {{kind: onnx, file: m.onnx, inputs: [mass, tau21], {classes}}}}}"
    )
    for name in "tensorflow", "keras":
        monkeypatch.setitem(sys.modules, name, None)
    auc = train_study(tmp_path).matrix["m", "fixed", "a", "auc"].pooled
    table = score_shower(tmp_path)
    expected = expit(table[["mass", "tau21"]] @ (WEIGHTS[:, 0] - WEIGHTS[:, 1]))
    np.testing.assert_allclose(table.score_m_fixed, expected, atol=1e-5)
    (tmp_path / "m.data").write_bytes((-WEIGHTS).tobytes())
    with pytest.raises(InputError, match=r"m\.data has changed"):
        score_shower(tmp_path)
    results = train_study(tmp_path)
    assert results.matrix["m", "fixed", "a", "auc"].pooled == pytest.approx(1 - auc, abs=1e-5)
    assert "`signal` and `background`" in results.verdicts["m"].reason


def test_model_that_loads_and_then_fails_gives_one_line(tmp_path):
    body = "s = Constant<value=int64[2] {7, 7}>() y = Reshape(x, s)"
    write_model(tmp_path / "m.onnx", "(float[N, 2] x) => (float[7, 7] y)", body)
    write_study(tmp_path, "models: {m: {kind: onnx, file: m.onnx, inputs: [mass, tau21]}}")
    result = run_cli("run", "study.yaml", cwd=tmp_path)
    assert result.returncode == 2
    assert (
        "m.onnx: it loads, but fails on inputs of the shapes {'x': (1, 2)}"
        in result.stderr.splitlines()[-1]
    )
    (tmp_path / "m.onnx").write_text("version https://git-lfs.github.com/spec/v1")
    with pytest.raises(InputError, match=r"m\.onnx: the file is not an ONNX model"):
        train_study(tmp_path)


TORCH_CODE = """
import awkward as ak, numpy as np, torch

class Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.dropout, self.scale = torch.nn.Dropout(0.9), torch.nn.Parameter(torch.tensor(0.01))

    def forward(self, mask, pt):
        total = (self.dropout(pt) * mask).sum(1) * self.scale
        return {"predict": torch.stack([total, 0 * total], 1), "embedding": pt}

def build(p):
    pt = np.asarray(ak.fill_none(ak.pad_none(p.pt, 10, clip=True), 0))
    return {"pt": pt, "mask": pt > 5}
"""


def test_torch_module_runs_in_evaluation_mode(tmp_path, jets):
    pytest.importorskip("torch", reason="torch is an optional extra")
    (tmp_path / "mine.py").write_text(TORCH_CODE)
    code = {"factory": f"{tmp_path}/mine.py:Network", "input_function": f"{tmp_path}/mine.py:build"}
    tagger = Fixed(
        **code, outputs="predict", classes=["a", "b"], activation="softmax", **A_AGAINST_B
    )
    expected = expit(0.01 * np.asarray(ak.sum(jets.pt[:, :10] * (jets.pt[:, :10] > 5), axis=1)))
    np.testing.assert_allclose(tagger.load(Path()).score(jets), expected, atol=1e-5)


@pytest.mark.skipif(not PUBLIC_FILES.exists(), reason="the public files are not present")
def test_public_particle_net_gives_weavers_scores(tmp_path):
    directory = PUBLIC_FILES / "taggers"
    expected = json.loads((directory / "expected.json").read_text())
    files = f"kind: onnx, file: {directory}/ParticleNet_kin.onnx"
    files += f", preprocess: {directory}/preprocess.json"
    jet_file = PUBLIC_FILES / "jets/JetClassII_example.parquet"
    for name, rows in ("s", slice(0, 5)), ("b", slice(5, 10)):
        ak.to_parquet(ak.from_parquet(jet_file)[rows], tmp_path / f"{name}.parquet")
    columns = "{px: part_px, py: part_py, pz: part_pz, energy: part_energy, rows: jets}"
    names = expected["output_names"]
    models = "".join(
        f"  {name}: {{{files}, signal: {name}, background: {sorted({*names} - {name})}}}\n"
        for name in names[:3]
    )
    (tmp_path / "study.yaml").write_text(
        f"showers: {{a: {{signal: s.parquet, background: b.parquet, columns: {columns}}}}}\n"
        f"selection: {{pt: [1, null], mass: null, b_hadrons: 0}}\nmodels:\n{models}"
    )
    results = train_study(tmp_path)
    scores = pd.concat([results.get_scores(name, "fixed", "a").score for name in names[:3]], axis=1)
    np.testing.assert_allclose(scores, np.array(expected["scores_summed_axis"])[:, :3], atol=1e-4)
