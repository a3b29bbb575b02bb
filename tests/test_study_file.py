"""Tests of study files: parsing, validation errors, overrides and presets."""

import pytest
from support.kinematics import get_public_file

from showerproof.analysis.results.matrix import Matrix
from showerproof.analysis.results.published import read_published_matrix
from showerproof.errors import InputError
from showerproof.run import api
from showerproof.run.study.presets import PRESETS, load_study, preset_text
from showerproof.run.study.study_file import dump_study

VALID_STUDY = "showers:\n  défaut 1: {generator: pythia}\njets_per_class: 100000\n"


@pytest.fixture
def load_study_text(tmp_path):
    """A function that writes `text`, a string or bytes, to a study file and loads it."""

    def write_and_load_study(text, *overrides):
        path = tmp_path / "study.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_study(path, overrides)

    return write_and_load_study


@pytest.mark.parametrize(
    "text",
    [
        VALID_STUDY.encode("utf-8-sig"),
        VALID_STUDY.encode("utf-16"),
        VALID_STUDY.replace("\n", "\r\n"),
        VALID_STUDY.replace("100000", "1e5"),
        VALID_STUDY.replace("100000", "100_000  # a comment"),
        f"---\n{VALID_STUDY}models: [bdt, dnn, cnn]\n\n",
    ],
)
def test_study_is_independent_of_encoding_and_yaml_syntax(load_study_text, text):
    assert load_study_text(text) == load_study_text(VALID_STUDY)


@pytest.mark.parametrize(
    ("invalid_line", "message"),
    [
        ("selection: {mass: [160, 110]}", "selection.mass: the lower edge 160 is above the upper"),
        ("selection: {mas: [1, 2]}", "selection: unknown key 'mas'; did you mean 'mass'"),
        ("selection: {pt: 300}", r"selection.pt: expected \[lower, upper\]"),
        ("selection: {pt: [.nan, 500]}", "selection.pt"),
        ("fold: 3", "unknown key 'fold'; did you mean 'folds'"),
        ("folds: 1", "folds: should be greater than or equal to 2, found 1"),
        ("folds: many", "folds: should be a valid integer, found 'many'"),
        ("models: [bdt, cn]", "models.cn: unknown kind 'cn'; did you mean 'cnn'"),
        ("models: [bdt, bdt]", "listed twice"),
        ("models: {bdt: {tree: 5}}", "models.bdt: unknown key 'tree'"),
        ("jets_per_class: 5", 'line 4: found duplicate key "jets_per_class"'),
        ("jets: [", "line"),
        ("seed:\N{NO-BREAK SPACE}2\nfolds: 3", "no-break spaces"),
        ("x: !!python/object/apply:os.getcwd []", "could not determine a constructor"),
        ("x: &x [*x]", "at most 100,000 values"),
        ("x: " + "[" * 3000, "nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_invalid_study_error_reports_path_location_and_cause(
    load_study_text, invalid_line, message
):
    with pytest.raises(InputError, match=rf"study\.yaml: .*{message}"):
        load_study_text(VALID_STUDY + invalid_line)


@pytest.mark.parametrize("name", ["../x", "<b>", "=1+1", "a/b", "$x$", "-x", "a;1", ""])
def test_study_rejects_unsafe_shower_name(load_study_text, name):
    with pytest.raises(InputError, match="cannot be a name"):
        load_study_text(f"showers: {{'{name}': {{generator: pythia}}}}")


@pytest.mark.parametrize(
    "shower",
    [
        r'{generator: pythia, settings: ["Tune:pp = 14\nBeams:eCM = 1"]}',
        "{generator: pythia, settings: ['Random:seed = 4']}",
        "{generator: herwig, settings: ['read other.in']}",
        "{generator: herwig, pdf: 'a b'}",
    ],
)
def test_generator_settings_reject_reserved_keys_and_card_injection(load_study_text, shower):
    with pytest.raises(InputError, match=r"showers\.x\."):
        load_study_text(f"showers: {{x: {shower}}}")


def test_overrides_set_nested_keys_and_settings_of_listed_models(load_study_text):
    study = load_study_text(
        VALID_STUDY,
        "models.cnn.epochs=3",
        "selection.mass=[50, null]",
        "showers.h.generator=herwig",
    )
    assert list(study.models) == ["bdt", "dnn", "cnn"]
    assert study.models["cnn"].epochs == 3
    assert study.selection.mass == (50, float("inf"))
    assert list(study.showers) == ["défaut 1", "h"]
    with pytest.raises(InputError, match="expected KEY=VALUE"):
        load_study_text(VALID_STUDY, "folds")


@pytest.mark.parametrize("name", PRESETS)
def test_preset_name_text_and_dump_load_as_equal_studies(load_study_text, name):
    study = load_study(name, ["selection.mass=null"])
    assert (
        load_study_text(preset_text(name), "selection.mass=null")
        == study
        == load_study_text(dump_study(study))
    )


def test_paper_preset_has_showers_and_models_of_published_matrix():
    published = read_published_matrix()
    study = load_study("paper")
    assert (set(study.showers), set(study.models)) == (
        set(published.showers),
        set(published.models),
    )
    assert study.folds == 50


def test_packaged_published_matrix_matches_paper_tables():
    paper_matrix = Matrix.read(get_public_file("../papers/published-matrix.csv"))
    assert [cell[:6] for cell in read_published_matrix()] == [
        cell[:6] for cell in paper_matrix if cell.metric != "max_sic"
    ]


@pytest.mark.parametrize("template", ["{{<<: [*a{0}, *a{0}]}}", "{{<<: *a{0}, x{0}: [*a{0}]}}"])
def test_exponential_merge_keys_are_rejected(load_study_text, template):
    lines = (f"a{i + 1}: &a{i + 1} {template.format(i)}" for i in range(39))
    with pytest.raises(InputError, match="at most 100,000 values"):
        load_study_text("\n".join(["a0: &a0 {x: 1}", *lines]))


@pytest.mark.parametrize(
    "override",
    [
        "jets_per_class=20.000",
        "jets_per_class='20.000'",
        "models.bdt.trees=1.000",
        "models.dnn.layers=[1.000]",
    ],
)
def test_decimal_point_in_a_count_is_rejected(override):
    with pytest.raises(InputError, match="without a decimal point"):
        api.load_study("example", [override])


def test_string_is_one_override_and_exponent_is_a_count():
    assert api.load_study("example", "jets_per_class=2e4").jets_per_class == 20_000
    assert api.load_study("example", "jets_per_class=5e2").jets_per_class == 500
