"""Tests of what users' LHE events get before showering: decays, scales, weights and matching."""

import numpy as np
import pytest
from scipy import stats
from support.generation import make_shard_settings
from support.user_files import make_lhe, parse_lhe_rows

from showerproof.errors import InputError
from showerproof.samples.event_file import read_event_file
from showerproof.samples.generators.generation import generate_shard
from showerproof.samples.generators.herwig import HerwigShower
from showerproof.samples.generators.herwig_card import HerwigCard, build_herwig_card
from showerproof.samples.generators.pythia import PythiaShower
from showerproof.samples.generators.pythia_card import configure_shower
from showerproof.samples.processes.decays import decay_resonances
from showerproof.samples.processes.hard_range import HardRange
from showerproof.samples.processes.higgs_qcd import HiggsQcd
from showerproof.samples.processes.particle_table import ParticleTable
from showerproof.samples.processes.slha import parse_slha

SCALAR = "BLOCK QNUMBERS 9000006 # s0\n 1 0\n 2 1\n 3 1\n 4 0\n"


@pytest.fixture(scope="module")
def hard_events():
    return HiggsQcd().generate_events(HardRange(300, 300, 500), "signal", 1, range(300))


@pytest.fixture
def make_text(hard_events):
    """A function that returns LHE text in which `pdg` replaces an undecayed Higgs boson."""

    def make_lhe_text(header="", pdg=25, event_count=300, cross_section="1.0 0.1", **options):
        text = make_lhe(hard_events, header, undecayed=True, **options)
        parts = text.replace("\n   25  1  ", f"\n   {pdg}  1  ").split("</event>\n")
        text = "</event>\n".join([*parts[:event_count], parts[-1]])
        return text.replace(" 1.0 0.1 1.0 7\n", f" {cross_section} 1.0 7\n")

    return make_lhe_text


@pytest.fixture
def shower_stream(tmp_path):
    def shower_events(stream, generator):
        selection = {"pt": [20, None], "mass": None, "b_hadrons": 0}
        shard = make_shard_settings(shower={"generator": generator}, selection=selection)
        generate_shard(shard, range(stream.event_count), tmp_path / "events.root", stream)
        return read_event_file(tmp_path / "events.root")

    return shower_events


def read_rows(stream):
    return list(map(parse_lhe_rows, stream.read_events(range(stream.event_count)).bodies))


def compute_mass2(p4):
    return p4[3] ** 2 - p4[:3] @ p4[:3]


@pytest.mark.parametrize(
    ("pdg", "header", "expected_ids"),
    [
        (25, "DECAY 25 4e-3\n 1.0 2 4 -4", [4, -4]),
        (25, "DECAY 25 4e-3 # only a width", [5, -5]),
        (25, "decay 25 4D-3\n 0.0 2 5 -5\n 1.0D+00 2 21 21 # gluons", [21, 21]),
        (25, "DECAY 25 4e-3 ! width\n 1.0 2 4 -4 H -> cc", [4, -4]),
        (32, "DECAY 32 0.1\n 1 2 5 -5", [5, -5]),
        (23, "DECAY 23 2.5\n 1 3 21 21 21", [21, 21, 21]),
        (-37, "DECAY 37 0.1\n 1 3 4 -3 21", [-4, 3, 21]),
        (25, "BLOCK MASS\n 36 20\nDECAY 25 1\n 1 2 36 36\nDECAY 36 1\n 1 2 5 -5", [5, -5, 5, -5]),
        (9000006, SCALAR + "DECAY 9000006 1\n 1 4 1 -1 2 -2", [1, -1, 2, -2]),
    ],
)
def test_decay_table_is_followed(make_stream, make_text, pdg, header, expected_ids):
    for rows in read_rows(make_stream(make_text(header, pdg, 5))):
        products = rows[4:][rows[4:, 1] == 1]
        assert products[:, 0].tolist() == expected_ids
        np.testing.assert_allclose(products[:, 6:10].sum(axis=0), rows[2, 6:10], rtol=1e-7)
        colours, anticolours = (sorted(filter(None, products[:, i])) for i in (4, 5))
        assert colours == anticolours == sorted(set(colours))
        assert (products[:, 4] != products[:, 5]).all()


def test_coloured_resonance_passes_its_colour_to_the_daughters(make_stream, make_text):
    text = make_text("BLOCK MASS\n 1000022 10\nDECAY 1000021 1\n 1 3 1 -1 1000022", 25, 1)
    event = (
        "<event>\n4 1 1 100 -1 -1\n21 -1 0 0 501 502 0 0 600 600 0 0 9\n"
        "21 -1 0 0 502 503 0 0 -600 600 0 0 9\n1000021 1 1 2 501 504 480 0 0 600 360 0 9\n"
        "1000021 1 1 2 504 503 -480 0 0 600 360 0 9\n"
    )
    text = text[: text.index("<event>")] + event + text[text.index("</event>") :]
    (rows,) = read_rows(make_stream(text))
    assert rows[4:, 4:6].tolist() == [[501, 0], [0, 504], [0, 0], [504, 0], [0, 503], [0, 0]]


@pytest.mark.parametrize(
    ("pdg", "header", "expected"),
    [
        (6, "DECAY 6 1.5\n 1 2 5 24", []),
        (6, "DECAY 6 1.5\n 1 2 3 24", [(3, 501), (24, 0)]),
        (
            6,
            "DECAY 6 1.5\n 1 2 5 24\nDECAY 24 2\n 1 2 2 -1",
            [(5, 501), (24, 0), (2, 502), (-1, 0)],
        ),
        (6, "DECAY 6 1.5\n 1 3 -1 2 5", [(-1, 0), (2, 503), (5, 501)]),
        (1000006, "DECAY 1000006 0\n 1 2 5 24", []),
    ],
)
def test_decay_of_a_colour_triplet(pdg, header, expected):
    row = np.array([[pdg, 1, 0, 0, 501, 0, 0, 0, 0, 173, 173, 0, 9]], float)
    rows = decay_resonances(row, ParticleTable(parse_slha(header)), np.random.default_rng(1))
    assert list(map(tuple, rows[1:, [0, 4]].tolist())) == expected


def test_run_with_one_huge_weight_is_not_another_process(make_stream, make_text):
    weights = [[1.0] * 300, [1.0] * 300, [80.0] + [1.0] * 299]
    texts = [make_text(event_count=20, cross_section="-1 -1", weights=w) for w in weights]
    assert not make_stream(*texts).has_several_processes


def test_branching_ratios_and_phase_space_match_their_distributions(make_stream, make_text):
    events = read_rows(make_stream(make_text("DECAY 25 1\n 0.2 2 13 -13\n 0.8 3 22 22 22")))
    three_body = [rows for rows in events if len(rows) == 7]
    assert stats.binomtest(len(three_body), 300, 0.8).pvalue > 0.01
    for pair in [4, 5], [5, 6]:  # in massless phase space, m^2 / M^2 has the density 2 (1 - x)
        x = [compute_mass2(rows[pair, 6:10].sum(axis=0)) / rows[2, 10] ** 2 for rows in three_body]
        assert stats.kstest(x, stats.beta(1, 2).cdf).pvalue > 0.01


@pytest.mark.parametrize(
    ("pdg", "header", "message"),
    [
        (25, "DECAY 25 1\n 1 2 6 -6", r"mass of the particle 25, 125 GeV, is too low"),
        (25, "DECAY 25 1\n 0.8 2 5 -5\n 0.2 2 24 -24", r"too low for its decay to \[24, -24\]"),
        (9000006, "", "9000006 is unknown.*QNUMBERS"),
        (9000006, SCALAR + "DECAY 9000006 0.1", "has a width.*no channels"),
        (25, "DECAY 25 1\n 1 3 1 2 3", "colour flow"),
        (25, " 3.000000e+01 = ktdurham\n 0 = ickkw", "merging"),
        (25, " +1.5D+01 = ptlund", "merging"),
        (25, " ickkw = 1", "merging"),
    ],
)
def test_ambiguous_header_is_rejected(make_stream, make_text, pdg, header, message):
    with pytest.raises(InputError, match=rf"hard\.lhe: .*{message}"):
        make_stream(make_text(header, pdg, 2))


def test_higgs_boson_below_the_b_threshold_needs_a_table(make_stream, make_text):
    text = make_text(event_count=1)
    row = next(line for line in text.splitlines() if line.startswith("   25  1  "))
    text = text.replace(row, "  ".join([*row.split()[:10], "8.0", "0", "9"]))
    with pytest.raises(InputError, match="event 0: the mass of the particle 25, 8 GeV"):
        make_stream(text)
    (rows,) = read_rows(make_stream(text.replace("<header>", "<header>\nDECAY 25 1\n 1 2 13 -13")))
    assert rows[4:, 0].tolist() == [13, -13]


def test_event_groups_are_rejected(make_stream, make_text):
    text = make_text(event_count=2).replace("<event>", '<eventgroup nreal="1">\n<event>', 1)
    with pytest.raises(InputError, match=r"<eventgroup>.*cannot be showered"):
        make_stream(text)


@pytest.mark.parametrize("generator", ["pythia", "herwig"])
def test_new_particles_are_showered(make_stream, make_text, shower_stream, generator, request):
    if generator == "herwig":
        request.getfixturevalue("herwig")
    decayed = make_text(SCALAR + "DECAY 9000006 1e-3\n 1 2 5 -5", 9000006, 8)
    stable = make_text("DECAY 1000022 0", 1000022, 4)
    events = shower_stream(make_stream(decayed, stable), generator)
    assert events.event_index.tolist() == list(range(12))
    assert (events.b_hadrons.counts[:8] >= 2).all()
    assert events.particles.sum(events.particles.pdg == 1000022).tolist() == [0] * 8 + [1] * 4


def test_herwig_rejects_a_particle_that_only_pythia_can_decay(make_stream, make_text):
    setup = make_stream(make_text(pdg=32, event_count=1)).setup
    PythiaShower().check_hard_setup(setup)
    with pytest.raises(InputError, match="no decays for the particle 32"):
        HerwigShower().check_hard_setup(setup)


@pytest.mark.parametrize("scale", ["-1", "0.0"])
def test_missing_scale_is_the_one_that_pythia_computes(make_stream, make_text, hard_events, scale):
    text, expected = (
        make_text(event_count=20),
        [body.split()[3] for body in hard_events.bodies[:20]],
    )
    for value in expected:
        text = text.replace(f"  {value}  ", f"  {scale}  ", 1)
    stream = make_stream(text)
    actual = [float(body.split()[3]) for body in stream.read_events(range(20)).bodies]
    assert actual == pytest.approx(list(map(float, expected)), rel=1e-3)
    assert "computed scales" in stream.get_identity()
    with pytest.raises(InputError, match="SCALUP"):
        make_stream(text.replace("<header>", "<header> POWHEG"))


def test_joined_runs_are_all_read(make_stream, make_text):
    first, second = make_text(event_count=3), make_text("DECAY 25 1\n 1 2 4 -4", event_count=2)
    for text in first + second, first.replace("</LesHouchesEvents>", "") + second:
        assert [rows[4, 0] for rows in read_rows(make_stream(text))] == [5, 5, 5, 4, 4]
    with pytest.raises(InputError, match="truncated file"):
        make_stream(first + second[:40])
    with pytest.raises(InputError, match="6500 and 7000 GeV"):
        make_stream(first + second.replace("0.7D+04", "6500"))


@pytest.mark.parametrize("layout", ["files", "joined", "weights in pb"])
def test_slices_are_interleaved_and_weighted_by_cross_section(make_stream, make_text, layout):
    texts = [
        make_text(event_count=count, cross_section=f"{value} {value / 100}")
        if layout != "weights in pb"
        else make_text(event_count=count, cross_section="-1 -1", weights=[value] * 300)
        for count, value in ((20, 4000), (60, 12), (20, 4040))
    ]
    stream = make_stream(
        *(["".join(texts)] if layout == "joined" else texts), uses_index_as_id=True
    )
    events = stream.read_events(range(100))
    assert sorted(events.hard_event_ids) == list(range(100))
    is_high = (events.hard_event_ids >= 20) & (events.hard_event_ids < 80)
    assert events.weight[is_high].sum() == pytest.approx(12)
    assert events.weight[~is_high].sum() == pytest.approx(4020)
    assert is_high[:10].sum() == 6
    assert stream.read_events(range(37, 61)).bodies == events.bodies[37:61]


def test_runs_of_one_process_keep_their_order_weights_and_identity(make_stream, make_text):
    texts = [make_text(event_count=4, cross_section=f"{value} 40") for value in (4000, 4040)]
    stream = make_stream(*texts, uses_index_as_id=True)
    events = stream.read_events(range(8))
    assert (events.hard_event_ids.tolist(), set(events.weight)) == (list(range(8)), {1})
    assert stream.get_identity() == [True, "0", "1"]


def make_mc_at_nlo(make_text, shower_name):
    header = f"  {shower_name}   = parton_shower\n<MonteCarloMasses>\n 5 4.8\n</MonteCarloMasses>"
    return make_text(header, event_count=6).replace("#a comment", "#aMCatNLO 2 5 3 0 0")


@pytest.mark.parametrize(
    ("shower_name", "matched"),
    [("PYTHIA8", PythiaShower()), ("HERWIGPP", HerwigShower()), ("HERWIG6", None)],
)
def test_mc_at_nlo_events_suit_only_the_named_shower(make_stream, make_text, shower_name, matched):
    setup = make_stream(make_mc_at_nlo(make_text, shower_name)).setup
    generators = [*(PythiaShower(shower=s) for s in ("simple", "vincia", "dire")), HerwigShower()]
    for generator in generators:
        if generator == matched:
            generator.check_hard_setup(setup)
        else:
            with pytest.raises(InputError, match=f"MC@NLO to {shower_name}.*subtraction"):
                generator.check_hard_setup(setup)


def test_pythia_showers_mc_at_nlo_events_with_global_recoil(make_stream, make_text, shower_stream):
    stream = make_stream(make_mc_at_nlo(make_text, "PYTHIA8"))
    pythia = configure_shower("simple", None, [], stream.setup)
    assert pythia.flag("TimeShower:globalRecoil")
    assert not pythia.flag("SpaceShower:MEcorrections")
    assert (
        pythia.mode("SpaceShower:pTmaxMatch") == pythia.mode("TimeShower:weightGluonToQuark") == 1
    )
    assert pythia.mode("TimeShower:nPartonsInBorn") == 0  # the jet is the real emission
    assert len(shower_stream(stream, "pythia")) == 6


def test_herwig_showers_mc_at_nlo_events_with_its_documented_settings(
    make_stream, make_text, shower_stream, herwig
):
    stream = make_stream(make_mc_at_nlo(make_text, "HERWIGPP"))
    example = (herwig.executable.parents[1] / "share/Herwig/LHE-MCatNLO.in").read_text()
    prefix, card = "set /Herwig/Shower/", build_herwig_card(HerwigCard(), "x", stream.setup)
    expected = [line[len(prefix) :] for line in example.splitlines() if line.startswith(prefix)]
    assert len(expected) == 8
    assert [line for line in expected if line not in card] == []
    assert len(shower_stream(stream, "herwig")) == 6
