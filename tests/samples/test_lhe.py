"""Tests of the LHE parser and of the parquet store of hard events."""

import numpy as np
import pytest
from support.user_files import make_lhe, parse_lhe_rows

from showerproof.errors import InputError
from showerproof.samples.processes.hard_range import HardRange
from showerproof.samples.processes.higgs_qcd import HiggsQcd


@pytest.fixture(scope="module")
def higgs_hard_events():
    return HiggsQcd().generate_events(HardRange(300, 300, 500), "signal", 1, range(400))


def test_lhe_store_preserves_events_and_signed_weights(make_stream, higgs_hard_events):
    weights = np.where(np.arange(400) % 5, 3e-12, -3e-12)
    text = make_lhe(
        higgs_hard_events, "<!-- not -- valid & XML\n 0 = ickkw\n -1.0 = ktdurham -->", weights
    )
    stream = make_stream(
        text + "#Random number generator exit values\n", text.replace("\n", "\r\n"), name="a.lhe.gz"
    )
    hard_events = stream.read_events(range(390, 410))
    assert hard_events.weight.tolist() == [*weights[390:], *weights[:10]]
    assert not hard_events.setup.is_powheg
    for stored_body, original_body in zip(
        hard_events.bodies,
        higgs_hard_events.bodies[390:] + higgs_hard_events.bodies[:10],
        strict=True,
    ):
        np.testing.assert_allclose(parse_lhe_rows(stored_body), parse_lhe_rows(original_body))


def test_undecayed_higgs_decays_isotropically_to_b_quarks(make_stream, higgs_hard_events):
    cosines = []
    stream = make_stream(make_lhe(higgs_hard_events, undecayed=True))
    for body in stream.read_events(range(400)).bodies:
        rows = parse_lhe_rows(body)
        (boson,), quarks = rows[rows[:, 0] == 25], rows[4:]
        assert (boson[1], quarks[:, 0].tolist(), quarks[0, 4]) == (2, [5, -5], quarks[1, 5])
        np.testing.assert_allclose(quarks[:, 6:10].sum(axis=0), boson[6:10], rtol=1e-8, atol=1e-6)
        cosines.append((quarks[0, 9] - quarks[1, 9]) / np.linalg.norm(boson[6:9]))
    assert (np.mean(cosines), np.var(cosines)) == pytest.approx((0, 1 / 3), abs=0.08)


def test_lhe_parser_detects_powheg_header(make_stream, higgs_hard_events):
    stream = make_stream(make_lhe(higgs_hard_events, "file generated with POWHEG-BOX-V2"))
    assert stream.read_events(range(5)).setup.is_powheg


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (lambda text: text.replace("<header>", "<header><MonteCarloMasses>"), "MC@NLO matching"),
        (lambda text: text.replace("<header>", "<header>\n 1 = ickkw ! MLM"), "merging"),
        (lambda text: text.replace("<header>", "<header>\n 30.0 = ktdurham"), "merging"),
        (
            lambda text: text.replace("<event>", "<event npLO=' -1 ' npNLO=' 1 '>"),
            "event 0: .*merging",
        ),
        (lambda text: text.replace("2212 2212", "11 -11"), "only protons"),
        (lambda text: text[: text.index("</event>") + 200], "event 1: truncated file: </event>"),
        (
            lambda text: text.removesuffix("</LesHouchesEvents>\n"),
            "event 400: truncated file: </LesHouchesEvents>",
        ),
        (
            lambda text: text.replace("0.000000000000e+00", "nan", 1),
            "event 0: expected a finite number, found nan",
        ),
        (lambda text: text[: text.index("<event>")] + "</LesHouchesEvents>", "contains no events"),
        (lambda _: "hello", "not an LHE file"),
    ],
)
def test_unsupported_or_invalid_lhe_error_reports_path_and_cause(
    make_stream, higgs_hard_events, transform, message
):
    with pytest.raises(InputError, match=rf"hard\.lhe: .*{message}"):
        make_stream(transform(make_lhe(higgs_hard_events)))
