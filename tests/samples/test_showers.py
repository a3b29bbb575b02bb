"""The physics of Vincia's global shower, Herwig's dipole shower and strings, and the variations."""

import numpy as np
import pytest
from pydantic import ValidationError
from support.generation import HARD_PT, compute_significance, generate_sample

from showerproof.errors import InputError
from showerproof.samples.generators.herwig import HerwigShower
from showerproof.samples.generators.pythia import PythiaShower
from showerproof.samples.generators.pythia_card import configure_shower
from showerproof.samples.generators.sherpa import SherpaShower
from showerproof.samples.generators.variations import parse_variation
from showerproof.samples.processes.hard_range import HardRange
from showerproof.samples.processes.top_qcd import TopQcd
from showerproof.samples.pythia_setup import initialise_pythia

GLUON_JETS = {"process": {"name": "quark-gluon"}, "jets": {"radius": 0.8}}
GLUON_JETS["selection"] = {"pt": HARD_PT, "mass": None, "b_hadrons": 0}
HERWIG_WITHOUT_MPI = "set /Herwig/Shower/ShowerHandler:MPIHandler NULL"
DIPOLE_WITHOUT_MPI = "set /Herwig/DipoleShower/DipoleShowerHandler:MPIHandler NULL"
HERWIG_PARTON_LEVEL = [
    f"set EventGenerator:EventHandler:{name}Handler NULL" for name in ("Hadronization", "Decay")
]


def create_parton_shower(shower, component, **keys):
    """Return a Pythia shower without hadronisation, in which mainly `component` radiates."""
    switches = {"fsr": "FSR", "isr": "ISR", "ue": "MPI"}
    lines = [f"PartonLevel:{switch} = off" for key, switch in switches.items() if key != component]
    if shower != "simple" and component == "fsr":
        lines.remove("PartonLevel:ISR = off")  # that would also stop initial-final antennae
    settings = [*lines, "HadronLevel:all = off"]
    return {"generator": "pythia", "shower": shower, "settings": settings, **keys}


def test_global_vincia_splits_more_gluons_to_quarks_than_sector_vincia(tmp_path):
    counts = {}
    for shower in "vincia", "vincia-global":
        sample = generate_sample(tmp_path, create_parton_shower(shower, "fsr"), 200, **GLUON_JETS)
        partons = sample.jets.constituents
        counts[shower] = np.count_nonzero(partons.sum(np.isin(partons.pdg, [1, 2, 3, 4])))
    assert counts["vincia-global"] > 2 * counts["vincia"] > 0


@pytest.mark.parametrize(
    ("shower", "component", "event_count"),
    [
        ("simple", "fsr", 400),
        ("simple", "isr", 400),
        ("simple", "ue", 1000),
        ("vincia-global", "fsr", 300),
        ("vincia-global", "isr", 300),
    ],
)
def test_pythia_variation_up_radiates_more_than_down(tmp_path, shower, component, event_count):
    up, down = (
        generate_sample(
            tmp_path,
            create_parton_shower(shower, component, variation=f"{component}-{direction}"),
            event_count,
            **GLUON_JETS,
        )
        for direction in ("up", "down")
    )
    assert compute_significance(up.count_particles(2), down.count_particles(2)) > 3


@pytest.mark.parametrize(("variation", "tune_number"), [("ue-up", 23), ("ue-down", 24)])
def test_underlying_event_variation_of_a14_is_its_var1(variation, tune_number):
    varied = configure_shower("simple", None, ["Tune:pp = 21"], None, parse_variation(variation))
    expected = configure_shower("simple", None, [f"Tune:pp = {tune_number}"])
    for key in "MultipartonInteractions:alphaSvalue", "ColourReconnection:range":
        assert varied.parm(key) == pytest.approx(expected.parm(key))


@pytest.mark.parametrize(
    ("shower", "variation", "key", "expected"),
    [
        ("dire", "fsr-up", "TimeShower:renormMultFac", 0.25),
        ("dire", "isr-down", "SpaceShower:renormMultFac", 4),
        ("vincia", "fsr-down", "Vincia:renormMultFacEmitF", 1.32),
    ],
)
def test_variation_survives_the_tune_at_initialisation(shower, variation, key, expected):
    pythia = configure_shower(shower, None, [], None, parse_variation(variation))
    for line in "Beams:frameType = 1", "HardQCD:all = on", "PhaseSpace:pTHatMin = 500":
        pythia.readString(line)
    pythia.readString("PartonLevel:MPI = off")
    initialise_pythia(pythia)
    assert pythia.parm(key) == pytest.approx(expected)


@pytest.mark.usefixtures("herwig")
@pytest.mark.parametrize(("component", "other"), [("fsr", "ISR"), ("isr", "FSR")])
def test_herwig_variation_up_radiates_more_than_down(tmp_path, component, other):
    settings = [HERWIG_WITHOUT_MPI, f"set /Herwig/Shower/ShowerHandler:Do{other} No"]
    shower = {"generator": "herwig", "settings": [*settings, *HERWIG_PARTON_LEVEL]}
    up, down = (
        generate_sample(tmp_path, shower | {"variation": f"{component}-{end}"}, 300, **GLUON_JETS)
        for end in ("up", "down")
    )
    assert compute_significance(up.count_particles(2), down.count_particles(2)) > 3


@pytest.mark.usefixtures("herwig")
def test_dipole_shower_omits_incoming_b_quarks_and_radiates_no_photon(tmp_path):
    """Of Herwig's two showers, only the angular-ordered one has QED radiation."""
    angular, dipole = (
        generate_sample(
            tmp_path,
            {"generator": "herwig", "shower": name, "settings": [*HERWIG_PARTON_LEVEL, line]},
            150,
        )
        for name, line in (("angular", HERWIG_WITHOUT_MPI), ("dipole", DIPOLE_WITHOUT_MPI))
    )
    assert np.count_nonzero(angular.events.particles.pdg == 22) > 5
    assert 22 not in dipole.events.particles.pdg
    hard_events = TopQcd().generate_events(HardRange(450, 450, 1100), "background", 1, range(150))
    incoming_ids = [[line.split()[0] for line in b.splitlines()[1:3]] for b in hard_events.bodies]
    b_indices = {index for index, ids in enumerate(incoming_ids) if {"5", "-5"} & {*ids}}
    assert dipole.cut_flow["hard events"]["events"] == 150 - len(b_indices) < 150
    assert b_indices & {*angular.events.hard_event}
    assert not b_indices & {*dipole.events.hard_event}
    # Events keep their identity although some are skipped: the jets point along the hard partons.
    partons = [hard_events.bodies[i].splitlines()[3].split() for i in dipole.events.hard_event]
    hard_phi = np.array([np.arctan2(float(row[7]), float(row[6])) for row in partons])
    assert np.median(np.abs(np.sin(dipole.compute_observable("phi") - hard_phi))) < 0.1


@pytest.mark.usefixtures("herwig")
def test_strings_make_more_hadrons_than_clusters_and_keep_the_truth(tmp_path):
    """The excess is in the underlying event, whose colours are not reconnected."""
    shower, selection = {"generator": "herwig"}, {"pt": HARD_PT}
    clusters, strings = (
        generate_sample(
            tmp_path, shower | {"hadronisation": name}, 220, "signal", selection=selection
        )
        for name in ("cluster", "string")
    )
    particles = strings.events.particles
    np.testing.assert_allclose(particles.sum(particles.p4[:, 3]), 14e3, 1e-3)
    assert not np.isin(np.abs(particles.pdg), [1, 2, 3, 4, 5, 21, 111, 511]).any()
    assert compute_significance(particles.counts, clusters.events.particles.counts) > 3
    assert np.median(strings.compute_observable("sd_mass")) == pytest.approx(174, abs=6)
    assert np.mean(strings.compute_observable("flavour") == 5) > 0.95
    assert len(strings.jets) == pytest.approx(len(clusters.jets), rel=0.25)


@pytest.mark.parametrize(
    ("generator", "keys", "message"),
    [
        (HerwigShower, {"variation": "ue-up"}, "documents no variation"),
        (SherpaShower, {"variation": "ue-down"}, "documents no variation"),
        (HerwigShower, {"shower": "dipole", "variation": "fsr-up"}, "one scale factor"),
        (
            HerwigShower,
            {"variation": "isr-up", "settings": ["set /Herwig/Shower/ShowerHandler:DoISR  No"]},
            "has no effect",
        ),
        (SherpaShower, {"settings": ["MI_HANDLER None"]}, "unknown key 'settings'"),
    ],
)
def test_unsupported_combination_is_rejected(generator, keys, message):
    with pytest.raises(ValidationError, match=message):
        generator(**keys)


@pytest.mark.parametrize(
    ("keys", "line", "message"),
    [
        ({"variation": "fsr-up"}, "TimeShower:renormMultFac = 2", "conflicts with the key"),
        ({"variation": "ue-up"}, "PartonLevel:MPI = off", "has no effect"),
        ({"shower": "vincia-global"}, "Vincia:sectorShower = on", "changes the shower model"),
    ],
)
def test_pythia_line_that_undoes_a_key_is_rejected(keys, line, message):
    with pytest.raises(InputError, match=message):
        PythiaShower(settings=[line], **keys).check_settings()


@pytest.mark.usefixtures("herwig")
@pytest.mark.parametrize(
    ("keys", "line", "message"),
    [
        ({"variation": "fsr-up"}, "Shower/AlphaQCDFSR:ScaleFactor 3", "conflicts with the key"),
        ({"shower": "dipole"}, "Shower/AlphaQCDFSR:AlphaIn 0.13", "has no effect"),
        ({"hadronisation": "string"}, "Hadronization/ClusterFissioner:ClMaxLight 3", "no effect"),
        ({"hadronisation": "string"}, "Particles/K_S0:Stable Stable", "has no effect"),
    ],
)
def test_herwig_line_that_a_key_overrides_is_rejected(keys, line, message):
    with pytest.raises(InputError, match=message):
        HerwigShower(settings=[f"set /Herwig/{line}"], **keys).check_settings()
