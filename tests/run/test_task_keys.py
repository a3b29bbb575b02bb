"""Task keys and seeds. Every literal key and seed here was computed by the format 1 release."""

import os
import shutil

import pytest
from pydantic import Field
from support.flat_studies import IN_PROCESS_EXECUTOR

from showerproof.engine.keys import TaskKind, remove_version
from showerproof.hashing import compute_key, derive_seed
from showerproof.run import api
from showerproof.run.stages.generate import plan_shards
from showerproof.samples.generators.base import Generator
from showerproof.samples.generators.herwig import HerwigShower
from showerproof.samples.generators.pythia import PythiaShower
from showerproof.samples.readers.reference import get_reference_file
from showerproof.samples.readers.settings import Columns, Momenta, ReaderOptions
from showerproof.samples.showers import Shower

LHE_FILE = """\
<LesHouchesEvents version="3.0">
<init>
2212 2212 7000 7000 0 0 0 0 3 1
1.0 0.0 1.0 1
</init>
<event>
4 1 1.0 {pt} -1 -1
21 -1 0 0 501 502 0 0 {pt} {pt} 0 0 9
21 -1 0 0 502 503 0 0 -{pt} {pt} 0 0 9
21 1 1 2 501 504 {pt} 0 0 {pt} 0 0 9
21 1 1 2 504 503 -{pt} 0 0 {pt} 0 0 9
</event>
</LesHouchesEvents>
"""


def list_task_directories(output_directory):
    """List the directories by their names at version 1, from which format 1 fits are found."""
    stages = "inputs", "events", "jets"
    return sorted(
        f"{stage}/{remove_version(path.name)}"
        for stage in stages
        for path in (output_directory / stage).iterdir()
        if path.is_dir()
    )


@pytest.mark.parametrize(
    ("preset", "shower", "label", "expected"),
    [
        ("paper", "pythia-default", "signal", "simple-signal-f1ef0c8dfe490723"),
        ("paper", "pythia-vincia", "background", "vincia-background-472414bea0290099"),
        ("paper", "pythia-dire", "background", "dire-background-f7690e4f2109e01f"),
        ("paper", "herwig-angular", "signal", "angular-signal-fa02faa2e40ac105"),
        ("quick", "pythia-default", "background", "simple-background-2428d259fbe9e0a3"),
        ("quark-gluon", "herwig-angular", "background", "angular-background-2b524116e8d8eae5"),
    ],
)
def test_generated_sample_keys_match_format_1(tmp_path, preset, shower, label, expected):
    series_by_sample = plan_shards(
        api.load_study(
            preset, ["selection.truth_match=none", "showers.pythia-vincia.shower=vincia"]
        ),
        {},
        tmp_path,
    )
    assert series_by_sample[shower, label].directory.name == expected


@pytest.mark.parametrize(
    ("generator", "expected"),
    [
        (PythiaShower(), 2047960382),
        (PythiaShower(shower="vincia"), 1426064761),
        (PythiaShower(shower="dire"), 166270300),
        (HerwigShower(), 1472336630),
    ],
)
def test_shower_seeds_match_format_1(generator, expected):
    assert derive_seed(1, "shower", "signal", generator) == expected


def test_column_map_key_matches_format_1():
    columns = Columns(pt="a", eta="b", phi="c", b_hadrons=Momenta(px="x", py="y", pz="z"))
    assert compute_key(ReaderOptions(unit="MeV", columns=columns)) == "7370d4345fc5a96f"


def test_input_file_and_jet_table_keys_match_format_1(tmp_path):
    for label, pt in ("signal", 400), ("background", 410):
        shutil.copy(get_reference_file("pythia-default", label), tmp_path / f"{label}.root")
        (tmp_path / f"{label}.lhe").write_text(LHE_FILE.format(pt=pt))
    for path in tmp_path.iterdir():
        os.utime(path, ns=(0, 0))
    common_settings = "selection: {pt: [495, 500]}\nmodels: [bdt]\n"
    study_texts = {
        "files": common_settings
        + "showers: {a: {signal: signal.root, background: background.root}}",
        "lhe": "showers: {a: {generator: pythia}}\n"
        "process: {signal: signal.lhe, background: background.lhe}\n"
        "selection: {pt: [100, null], mass: null, b_hadrons: 0}\nmodels: [pfn]",
    }
    for name, text in study_texts.items():
        (tmp_path / f"{name}.yaml").write_text(text)
        study = api.load_study(tmp_path / f"{name}.yaml")
        api.generate(study, tmp_path / "out", IN_PROCESS_EXECUTOR)
        if name == "lhe":  # converted files have a new version, and so have their jet tables
            api.process(study, tmp_path / "out", IN_PROCESS_EXECUTOR)
    assert list_task_directories(tmp_path / "out") == [
        "events/files-background-6586470de0743509",
        "events/files-signal-1d2c2aa382b66c99",
        "events/simple-background-085c78d0e0d42f57",
        "events/simple-signal-07989b4284e7bb3c",
        "inputs/lhe-5218a0c0c1470420",
        "inputs/lhe-603d071f2185303c",
        "inputs/survey-8b4d002d028613ae",
        "inputs/survey-90d82182017d8df6",
        "jets/background-55ca97a460682b24",
        "jets/signal-abb523c017751484",
    ]


def test_new_setting_changes_the_key_only_when_not_at_its_default():
    class ExtendedShower(PythiaShower):
        new_setting: int = 0

    assert (
        compute_key(ExtendedShower()) == compute_key(PythiaShower()) != compute_key(HerwigShower())
    )
    assert compute_key(ExtendedShower(new_setting=1)) != compute_key(PythiaShower())


def test_renamed_attribute_keeps_the_key():
    class RenamedShower(Shower):
        pinned_keys = Generator.pinned_keys | PythiaShower.pinned_keys

        generator: str = "pythia"
        model: str = Field("simple", alias="shower")
        card_lines: tuple[str, ...] = Field((), alias="settings")

    assert compute_key(RenamedShower()) == compute_key(PythiaShower())


def test_task_version_increment_changes_the_key():
    keys = {TaskKind("shard", version).compute_key("identity") for version in (1, 2, 3)}
    assert len(keys) == 3
    assert compute_key("identity") in keys
