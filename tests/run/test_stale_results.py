"""After any change a command gives what a new directory would, and after none it redoes nothing."""

import os
import shutil
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest
from support.flat_studies import (
    IN_PROCESS_EXECUTOR,
    compute_auc,
    get_auc,
    score_shower,
    train_study,
    write_study,
)
from support.studies import get_task_mtimes
from support.user_files import make_lhe

from showerproof.engine.fingerprints import compute_input_checksum
from showerproof.errors import InputError
from showerproof.run import api
from showerproof.run.stages.fits import FitSpec
from showerproof.samples.processes.hard_range import HardRange
from showerproof.samples.processes.higgs_qcd import HiggsQcd

OBSERVABLE_STUDY = "observables: {x: 'mine:x'}\nmodels: {cut: {kind: fixed, inputs: [x]}}"
FACTORY_STUDY = "models: {cut: {kind: fixed, factory: 'mine:load', inputs: [n_constituents]}}"
BDT_STUDY = "models: {bdt: {trees: 5, patience: null}}"
FUNCTIONS = """
def x(particles): return get_sign() * ak.num(particles)
def load():
    sign = get_sign()
    return lambda inputs: sign * inputs[:, 0]
"""
HEADER = "import awkward as ak, importlib, numpy, os, pathlib, pyarrow.csv, sys\n"
HEADER += "HERE = pathlib.Path(__file__).parent\n"

# The code of `get_sign`, the file that decides its value, and that file's text for a sign.
HIDDEN_INPUTS = {
    "text": ("def get_sign(): return int((HERE / 'w.txt').read_text())", "w.txt", "{}"),
    "import time": ("SIGN = numpy.loadtxt(HERE / 'w.txt')\nget_sign = SIGN.item", "w.txt", "{}"),
    "compiled reader": (
        "def get_sign(): return pyarrow.csv.read_csv(str(HERE / 'w.csv'))[0][0].as_py()",
        "w.csv",
        "sign\n{}\n",
    ),
    "search path": (
        "sys.path.insert(0, str(HERE / 'lib'))\nfrom helper import get_sign",
        "lib/helper.py",
        "def get_sign(): return {}",
    ),
    "dynamic import": (
        "def get_sign(): return importlib.import_module('hel' + 'per').SIGN",
        "helper.py",
        "SIGN = {}",
    ),
}


def write_file(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.mark.parametrize(
    ("route", "study"),
    [(route, OBSERVABLE_STUDY) for route in HIDDEN_INPUTS]
    + [("text", FACTORY_STUDY), ("compiled reader", FACTORY_STUDY)],
)
def test_edit_of_a_file_that_user_code_reads_takes_effect(tmp_path, route, study):
    code, name, text = HIDDEN_INPUTS[route]
    write_study(tmp_path, study)
    write_file(tmp_path / "mine.py", HEADER + code + FUNCTIONS)
    write_file(tmp_path / name, text.format(1))
    auc = get_auc(train_study(tmp_path), "cut")
    assert auc == pytest.approx(0.231, abs=0.04)
    mtimes = get_task_mtimes(tmp_path, "out")
    train_study(tmp_path)
    assert get_task_mtimes(tmp_path, "out") == mtimes
    write_file(tmp_path / name, text.format(-1))
    with pytest.raises(InputError, match="has changed since"):
        score_shower(tmp_path)
    assert get_auc(train_study(tmp_path), "cut") == pytest.approx(1 - auc)


def test_environment_variable_and_new_file_take_effect(tmp_path, monkeypatch):
    write_study(tmp_path, OBSERVABLE_STUDY)
    code = "def get_sign(): return int(os.getenv('SIGN', 1)) * (-1) ** (HERE / 'flip').exists()"
    write_file(tmp_path / "mine.py", HEADER + code + FUNCTIONS)
    auc = get_auc(train_study(tmp_path), "cut")
    monkeypatch.setenv("SIGN", "-1")
    assert get_auc(train_study(tmp_path), "cut") == pytest.approx(1 - auc)
    (tmp_path / "flip").touch()
    assert get_auc(train_study(tmp_path), "cut") == auc


@pytest.mark.parametrize("directory_name", ["site-packages", "src"])
def test_edit_of_an_installed_packages_sibling_takes_effect(tmp_path, monkeypatch, directory_name):
    package = tmp_path / directory_name / "pkg"
    write_file(package / "__init__.py", "")
    write_file(package / "obs.py", f"{HEADER}from .helper import get_sign{FUNCTIONS}")
    write_file(package / "helper.py", "def get_sign(): return 1")
    monkeypatch.setattr(sys, "path", [str(package.parent), *sys.path])
    write_study(tmp_path, OBSERVABLE_STUDY.replace("mine:x", "pkg.obs:x"))
    auc = get_auc(train_study(tmp_path), "cut")
    write_file(package / "helper.py", "def get_sign(): return -1")
    assert get_auc(train_study(tmp_path), "cut") == pytest.approx(1 - auc)


@pytest.mark.parametrize("name", ["mine.py", "w.txt"])
def test_edit_during_a_run_stops_it_and_leaves_no_mixed_result(tmp_path, name):
    write_study(tmp_path, OBSERVABLE_STUDY)
    write_file(tmp_path / "w.txt", "+1")
    code = "def get_sign(): return +1 * int((HERE / 'w.txt').read_text())"
    write_file(tmp_path / "mine.py", HEADER + code + FUNCTIONS)
    original_text = (tmp_path / name).read_text()

    class EditingMonitor(api.Monitor):
        def update(self, progress):
            if (progress.stage, progress.done) == ("process", 1):
                write_file(tmp_path / name, original_text.replace("+1", "-1"))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("showerproof.engine.queue._MIN_REPORT_INTERVAL_SECONDS", 0)
        with pytest.raises(InputError, match=rf"{name}.* changed during the run"):
            train_study(tmp_path, monitor=EditingMonitor())
    write_file(tmp_path / name, original_text)
    assert get_auc(train_study(tmp_path), "cut") == pytest.approx(0.231, abs=0.04)


def test_edit_of_an_included_pythia_card_gives_new_events(tmp_path):
    shower = "{generator: pythia, settings: ['include = my.cmnd']}"
    text = "process: {pt: [300, 500]}\njets_per_class: 10\nselection: {mass: null, b_hadrons: 0}"
    (tmp_path / "study.yaml").write_text(f"showers: {{a: {shower}}}\n{text}")
    counts = []
    for card in "PartonLevel:MPI = off", "PartonLevel:MPI = off\nHadronLevel:all = off":
        (tmp_path / "my.cmnd").write_text(card)
        study = api.load_study(tmp_path / "study.yaml")
        api.generate(study, tmp_path / "out", IN_PROCESS_EXECUTOR)
        files = api.process(study, tmp_path / "out", IN_PROCESS_EXECUTOR)
        counts.append(pd.read_parquet(files["a", "background"]).n_constituents.mean())
    assert counts[1] < counts[0] / 2


@pytest.mark.parametrize(
    "pattern",
    [
        "summaries/matrix-*/matrix.csv",
        "jets/*/jets.parquet",
        "events/*/*/events.root",
        "fits/*/fold0*/*.npz",
        "scores/*/scores.parquet",
    ],
)
def test_corrupt_file_of_unchanged_size_and_mtime_is_made_again(tmp_path, pattern):
    write_study(tmp_path, BDT_STUDY)
    expected = train_study(tmp_path).get_table("matrix")
    path = min((tmp_path / "out").glob(pattern))
    status, content = path.stat(), path.read_bytes()
    path.write_bytes(
        content.replace(b",0.", b",1.") if path.suffix == ".csv" else bytes(len(content))
    )
    assert path.read_bytes() != content
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert train_study(tmp_path).get_table("matrix").equals(expected)
    assert path.stat().st_mtime_ns != status.st_mtime_ns


def test_touched_or_added_lhe_file_keeps_the_events(tmp_path):
    for seed, name in enumerate(["s1", "s2", "b"]):
        label = "background" if name == "b" else "signal"
        events = HiggsQcd().generate_events(HardRange(320, 320, 450), label, seed + 1, range(8))
        (tmp_path / f"{name}.lhe").write_text(make_lhe(events))
    (tmp_path / "study.yaml").write_text(
        "showers: {a: {generator: pythia, settings: ['PartonLevel:MPI = off']}}\n"
        "process: {signal: [s1.lhe], background: [b.lhe]}\nselection: {mass: null, b_hadrons: 0}"
    )

    def generate_events(*overrides):
        study = api.load_study(tmp_path / "study.yaml", overrides)
        api.generate(study, tmp_path / "out", IN_PROCESS_EXECUTOR)
        return get_task_mtimes(tmp_path / "out", "events")

    mtimes = generate_events()
    (tmp_path / "s1.lhe").touch()
    assert generate_events() == mtimes
    new_mtimes = generate_events("process.signal=[s1.lhe, s2.lhe]")
    assert new_mtimes.items() > mtimes.items()
    assert len(new_mtimes) == len(mtimes) + 1


@pytest.mark.parametrize("sends_time", [True, False])
def test_url_changes_its_checksum_with_its_content(tmp_path, sends_time):
    class RangeRequestHandler(SimpleHTTPRequestHandler):
        def send_header(self, keyword, value):
            if sends_time or keyword != "Last-Modified":
                super().send_header(keyword, value)

        def do_GET(self):
            first_byte, last_byte = self.headers.get("Range", "bytes=0-")[6:].split("-")
            body = (tmp_path / "a").read_bytes()[int(first_byte) : int(last_byte or 10**9) + 1]
            self.send_response(206 if "Range" in self.headers else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    handler, checksums = partial(RangeRequestHandler, directory=tmp_path), []
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for digit in 1, 1, 2:
            (tmp_path / "a").write_bytes(bytes(200_000) + b"%d" % digit + bytes(200_000))
            os.utime(tmp_path / "a", (0, digit * 1000))
            checksums.append(compute_input_checksum(f"http://127.0.0.1:{server.server_port}/a"))
        server.shutdown()
    assert checksums[0] == checksums[1] != checksums[2]


COPIED_CODE = f"""{HEADER}
from sklearn.linear_model import LogisticRegression
SIGN = 1
def cut(): return lambda inputs: -SIGN * inputs[:, 0]
def linear(path): return lambda inputs: float(open(path).read()) * inputs[:, 0]
def hidden(): return linear(HERE / 'hidden.txt')
class Logistic(LogisticRegression): pass
"""
COPIED_STUDY = """models:
  cut: {kind: fixed, factory: 'mine:cut', inputs: [tau21]}
  linear: {kind: fixed, factory: 'mine:linear', files: w.txt, inputs: [tau21]}
  hidden: {kind: fixed, factory: 'mine:hidden', inputs: [tau21]}
  logistic: {kind: sklearn, factory: 'mine:Logistic', inputs: [tau21]}"""


@pytest.mark.parametrize("is_moved", [False, True])
def test_copied_or_moved_study_keeps_its_fits_and_uses_its_own_code(
    tmp_path, monkeypatch, is_moved
):
    old, new = tmp_path / "A", tmp_path / "B"
    write_study(old, COPIED_STUDY)
    for name, text in ("mine.py", COPIED_CODE), ("w.txt", "-1"), ("hidden.txt", "-1"):
        write_file(old / name, text)
    auc = get_auc(train_study(old), "cut")
    shutil.copytree(old, new, copy_function=shutil.copy)
    if is_moved:
        shutil.rmtree(old)
    else:
        write_file(old / "mine.py", COPIED_CODE.replace("SIGN = 1", "SIGN = -1"))
        for name in "w.txt", "hidden.txt":
            write_file(old / name, "1")
    (new / "out/.lock").unlink()
    assert api.read_status(new / "out").state == "finished; left to do: report"
    monkeypatch.setattr(FitSpec, "write_fit", lambda *_: pytest.fail("a fit had to run"))
    mtimes = get_task_mtimes(new, "out")
    for _ in range(2):
        table = score_shower(new)
        for model in "cut", "linear", "hidden":
            assert compute_auc(table, f"score_{model}_fixed") == pytest.approx(auc, abs=1e-5)
        assert compute_auc(table, "score_logistic_a") == pytest.approx(auc, abs=0.01)
        train_study(new)
    assert get_task_mtimes(new, "out") == mtimes
    write_file(new / "w.txt", "1")
    with pytest.raises(InputError, match=r"B/w\.txt has changed since"):
        score_shower(new)
