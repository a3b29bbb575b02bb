"""Tests of the report in an offline Chromium."""

import os
import re
import shutil
from typing import get_args, get_type_hints

import awkward as ak
import pytest
from playwright.sync_api import sync_playwright
from support.flat_studies import IN_PROCESS_EXECUTOR, write_flat_shower, write_study

from showerproof.analysis.statistics.verdict import Verdict
from showerproof.run import api

pytestmark = pytest.mark.xdist_group("browser")  # so that no worker waits for `large_study`

CHROMIUM_ARGUMENTS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
]
A4_TEXT_WIDTH = 680
"""180 mm, in CSS pixels."""
LIST_BROKEN_LINKS = """[...document.querySelectorAll('a[href^="#"]')]
    .map(link => link.getAttribute('href').slice(1)).filter(id => !document.getElementById(id))"""
LIST_TABLES_WITH_HIDDEN_LABELS = """[...document.querySelectorAll('.table .scroll')].filter(box => {
    box.scrollLeft = 10000;
    const labels = [...box.querySelectorAll('thead .label')].map(e => e.getBoundingClientRect());
    const frame = box.getBoundingClientRect();
    const leavesNoRoom = box.scrollLeft > 0 && labels.at(-1).right > frame.right - 100;
    return labels[0].left < frame.left - 1 || leavesNoRoom;
}).map(box => box.parentElement.id)"""

LARGE_STUDY_CODE = """
import awkward as ak, numpy as np
def charged(p): return -ak.sum(p.charge != 0, axis=1)
def count(p): return -ak.num(p) + 0.001 * ak.sum(p, axis=1).pt
def mixed(p): return count(p) + 0.04 * charged(p)
def constant(p): return np.zeros(len(p))
"""
LARGE_STUDY = """
shared_events: position
observables: {charged: 'mine:charged', count: 'mine:count', mixed: 'mine:mixed',
  one: 'mine:constant'}
models:
  my-collaboration-production-tagger-version-3.1-retrained: {kind: fixed, inputs: [charged]}
  perceptron: {inputs: [tau21, n_constituents, c2_b2]}
  count: {kind: fixed, inputs: [count], against: perceptron}
  neuron: {kind: perceptron, inputs: [n_constituents, mass]}
  mixed: {kind: fixed, inputs: [mixed], against: neuron}
  tau21: {kind: fixed, inputs: [tau21]}
  constant: {kind: fixed, inputs: [one]}
"""


@pytest.fixture(scope="module")
def browser():
    chromium_path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium_path and not os.environ.get("CI"):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path, args=CHROMIUM_ARGUMENTS)


@pytest.fixture(scope="module")
def large_study(create_cached_directory):
    """Twelve showers with the same jets. In the last, a third of the particles is neutral."""

    def run_study(directory):
        (directory / "mine.py").write_text(LARGE_STUDY_CODE)
        names = [f"pythia-8.315-simple-shower-with-a-very-long-name-{i:02}" for i in range(12)]
        showers = dict.fromkeys(names[:-1], write_flat_shower(directory, "a"))
        showers[names[-1]] = write_flat_shower(directory, "b")
        for path in directory.glob("b-*.parquet"):
            jets = ak.from_parquet(path)
            jets["p", "pdgId"] = ak.where(ak.local_index(jets.p) % 3, jets.p.pdgId, 22)
            ak.to_parquet(jets, path)
        write_study(directory, LARGE_STUDY, **showers)
        study_file = directory / "study.yaml"
        study_file.write_text(
            study_file.read_text()
            .replace("{signal", "{train: false, signal")
            .replace("train: false, ", "", 2)
        )
        api.run(api.load_study(study_file), directory / "out", IN_PROCESS_EXECUTOR)

    return create_cached_directory("large_study", run_study)


@pytest.fixture(params=["completed_study", "large_study"])
def output_directory(request):
    return request.getfixturevalue(request.param) / "out"


@pytest.fixture
def open_report(browser, output_directory, tmp_path):
    """A function that opens a lone copy of the report, with every section expanded."""

    def open_page(width, height):
        report_copy = shutil.copy(output_directory / "report.html", tmp_path / "report.html")
        page = browser.new_page(viewport={"width": width, "height": height}, offline=True)
        messages = []
        page.on("request", lambda request: messages.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.goto(report_copy.as_uri())
        assert [text for text in messages if not text.startswith("data:")] == [report_copy.as_uri()]
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        return page

    yield open_page
    for context in browser.contexts:
        context.close()


def test_large_study_has_every_kind_of_verdict(large_study):
    verdicts = api.read_verdicts(large_study / "out").values()
    for field in "verdict", "stability":
        kinds = get_args(get_type_hints(Verdict)[field])
        assert {getattr(verdict, field) for verdict in verdicts} == set(kinds)


@pytest.mark.parametrize(("width", "height"), [(1280, 800), (390, 844)], ids=["wide", "narrow"])
def test_report_opens_with_the_answer_and_stays_readable(
    open_report, output_directory, width, height
):
    page = open_report(width, height)
    verdict = next(iter(api.read_verdicts(output_directory).values()))
    card = page.locator(".verdict").first
    assert verdict.stability_reason in card.inner_text()
    assert card.bounding_box()["y"] + card.bounding_box()["height"] < height
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert not re.search(r"\b(nan|inf|None)\b", page.locator("body").inner_text())

    scales = page.evaluate("[...document.images].map(i => i.alt && i.width / i.naturalWidth)")
    assert len(scales) > 15
    assert min(scales) > 0.54, "13 pt labels would be smaller than 11 pixels"
    labels = page.locator("figcaption > b").all_inner_texts()
    for kind in "Figure", "Table":
        numbers = [int(label.split()[1][:-1]) for label in labels if label.startswith(kind)]
        assert numbers == list(range(1, len(numbers) + 1))
    assert page.locator("figure:not(:has(a[download]))").count() == 0
    assert page.evaluate(LIST_BROKEN_LINKS) == []

    page.locator("nav a[href='#samples']").click()
    navigation = page.locator("nav").bounding_box()
    assert navigation["y"] == 0
    assert navigation["height"] <= page.locator("#samples").bounding_box()["y"] < height
    assert page.evaluate(LIST_TABLES_WITH_HIDDEN_LABELS) == []


def test_printed_report_has_every_column_within_an_a4_page(open_report, output_directory):
    page = open_report(A4_TEXT_WIDTH, 1000)
    page.emulate_media(media="print")
    right_edges = page.locator("table, img, pre").evaluate_all(
        "elements => elements.map(element => element.getBoundingClientRect().right)"
    )
    assert max(right_edges) <= A4_TEXT_WIDTH
    assert page.evaluate("document.documentElement.scrollWidth") <= A4_TEXT_WIDTH
    header = page.locator("#table-matrix-auc thead th:not(.label)").all_inner_texts()
    assert header == api.load_results(output_directory).matrix.showers
    assert page.pdf(prefer_css_page_size=True, page_ranges="1").startswith(b"%PDF")


def test_downloads_are_the_files_of_the_output_directory(open_report, output_directory):
    page = open_report(1280, 800)
    for name in "figures/shifts.pdf", "tables/shifts.tex", "shifts.csv", "datacard.txt":
        with page.expect_download() as download:
            page.locator(f"a[download='{name.split('/')[-1]}']").click()
        assert download.value.path().read_bytes() == (output_directory / name).read_bytes()


def test_each_of_twelve_showers_has_its_own_style(large_study):
    (legend,) = api.load_results(large_study / "out").create_figure("features").legends
    assert len({line.get_color() for line in legend.get_lines()[:12]}) == 12
