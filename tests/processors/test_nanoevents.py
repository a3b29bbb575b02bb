"""`JetProcessor` in a user's own `Runner`, on files that showerproof did not write."""

import warnings

import awkward as ak
import numpy as np
import pyarrow.parquet as pq
import pytest
from coffea import nanoevents, processor
from support import user_files
from support.kinematics import get_public_file

from showerproof.errors import InputError
from showerproof.processors.jets import JetProcessor, join_tables
from showerproof.run import api

WITHOUT_B_HADRONS = {"selection": {"b_hadrons": 0}}


def run_processor(jet_processor, path, tree_name, schema=nanoevents.BaseSchema, chunk_size=2):
    executor = processor.IterativeExecutor(status=False, retries=0)
    runner = processor.Runner(executor, schema=schema, chunksize=chunk_size, metadata_cache={})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # schemas warn about absent cross-references
        try:
            return runner({"data": [str(path)]}, jet_processor, treename=tree_name)["data"]
        except Exception as error:  # noqa: BLE001  # coffea wraps the processor's exception
            raise error.__cause__ from None


@pytest.mark.parametrize(
    ("write_file", "argument", "tree_name", "settings", "weight"),
    [
        (user_files.write_delphes, False, "Delphes", {}, 4e-9),
        (user_files.write_nanoaod, "GenCands", "Events", WITHOUT_B_HADRONS, -1),
        (
            user_files.write_jetclass,
            [0, 1, 2],
            "tree",
            {**WITHOUT_B_HADRONS, "jets": {"radius": 0.8}},
            1,
        ),
    ],
)
def test_known_layouts_give_the_jet_built_by_hand(
    tmp_path, write_file, argument, tree_name, settings, weight
):
    output = run_processor(
        JetProcessor(settings), write_file(tmp_path / "a.root", argument), tree_name
    )
    jets = join_tables(output).to_pandas()
    assert jets.event.tolist() == [0, 1, 2]
    np.testing.assert_allclose(jets[["pt", "mass", "weight"]], [[400, 126, weight]] * 3, rtol=3e-3)
    assert output["histograms"]["mass"].sum().value == pytest.approx(3 * weight)
    assert output["cut_flow"]["events"]["events"] == 3


def test_flat_file_is_read_through_its_column_map_and_unit(tmp_path):
    momenta = dict(zip("xyzt", 1000 * user_files.CONSTITUENT_P4.T, strict=True))
    branches = {f"p_{key}": user_files.repeat_rows(values) for key, values in momenta.items()}
    path = user_files.write_tree(tmp_path / "a.root", "flat", branches)
    columns = {"px": "p_x", "py": "p_y", "pz": "p_z", "energy": "p_t"}
    jet_processor = JetProcessor(WITHOUT_B_HADRONS, unit="MeV", columns=columns)
    jets = join_tables(run_processor(jet_processor, path, "flat"))
    assert jets["pt"].to_pylist() == pytest.approx([400] * 3, abs=0.01)
    with pytest.raises(InputError, match=r"a\.root: unknown column layout"):
        run_processor(JetProcessor(WITHOUT_B_HADRONS), path, "flat")


@pytest.mark.parametrize(
    ("name", "tree_name", "schema"),
    [
        ("delphes/sophon_example.root", "Delphes", nanoevents.BaseSchema),
        ("delphes/sophon_example.root", "Delphes", nanoevents.DelphesSchema),
        ("nano/pfnano.root", "Events", nanoevents.BaseSchema),
        ("nano/pfnano.root", "Events", nanoevents.PFNanoAODSchema),
    ],
)
def test_real_files_give_the_jets_of_the_command_under_each_schema(
    tmp_path, name, tree_name, schema
):
    path, selection = get_public_file(name), {"pt": [20, None], "mass": None, "b_hadrons": 0}
    api.write_jets(
        [path], tmp_path / "jets.parquet", ["selection={pt: [20, null], mass: null, b_hadrons: 0}"]
    )
    expected = pq.read_table(tmp_path / "jets.parquet").to_pandas().drop(columns="file")
    output = run_processor(JetProcessor({"selection": selection}), path, tree_name, schema, 100)
    assert len(expected) > 5
    # Without Particle.E, which DelphesSchema omits, energies differ in single precision.
    np.testing.assert_allclose(
        join_tables(output).to_pandas()[expected.columns], expected, rtol=1e-3
    )


def test_collections_and_event_masks_of_an_analysis_are_respected():
    pt, eta, phi = (
        user_files.repeat_rows(column, 4) for column in np.array(user_files.PRONGS, float).T
    )
    candidates = ak.zip({"pt": pt, "eta": eta, "phi": phi, "mass": 0 * pt, "pdgId": 0 * pt + 211})
    events = ak.zip({"GenCands": candidates, "genWeight": [1.0, 2.0, 3.0, 4.0]}, depth_limit=1)
    for minimum_weight, expected_events in (2.5, [2, 3]), (5, []):
        output = JetProcessor(WITHOUT_B_HADRONS).process(events[events.genWeight > minimum_weight])
        jets = join_tables(output["events"])
        assert jets["event"].to_pylist() == expected_events
        assert jets["weight"].to_pylist() == [event + 1 for event in expected_events]


def test_taggers_give_the_scores_of_the_command(completed_study, tmp_path):
    directory = completed_study / "out"
    path = min(directory.glob("events/*signal*/00000/events.root"))
    api.write_scores(directory, [path], tmp_path / "scores.parquet")
    jet_processor = JetProcessor(taggers=api.load_taggers(directory))
    jets = join_tables(run_processor(jet_processor, path, "Events", chunk_size=50))
    assert jets.drop_columns("hard_event") == pq.read_table(
        tmp_path / "scores.parquet"
    ).drop_columns("file")
    with pytest.raises(InputError, match="images: the taggers need the value"):
        JetProcessor({"images": {"pixels": 20}}, jet_processor.taggers)


def test_event_file_rejects_a_looser_selection(higgs_file):
    with pytest.raises(InputError, match="does not support a looser selection"):
        run_processor(
            JetProcessor({"selection": {"mass": [0, 300]}}), higgs_file, "Events", chunk_size=500
        )
