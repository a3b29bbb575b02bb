"""Tasks that run in the caller's process leave its state as it was."""

import json
import os
import random

import numpy as np
from support.flat_studies import train_study, write_study
from support.studies import run_cli

from showerproof.engine.pool import SINGLE_THREAD_ENVIRONMENT

THREAD_LOGGING_CODE = """
import pathlib, threadpoolctl
from sklearn.dummy import DummyClassifier

def build():
    counts = [library["num_threads"] for library in threadpoolctl.threadpool_info()]
    with pathlib.Path(__file__).with_name("threads.txt").open("a") as file:
        print(counts, file=file)
    return DummyClassifier()
"""


def test_network_training_restores_random_generators_and_environment(tmp_path):
    write_study(tmp_path, "models: {dnn: {layers: [2], epochs: 1}}\ndevice: cpu")
    environment, python_state = dict(os.environ), random.getstate()
    np.random.seed(5)  # noqa: NPY002
    train_study(tmp_path)
    assert np.random.random() == np.random.RandomState(5).random()  # noqa: NPY002
    assert (dict(os.environ), random.getstate()) == (environment, python_state)


def test_first_fit_uses_one_thread(tmp_path, monkeypatch):
    for name in SINGLE_THREAD_ENVIRONMENT:
        monkeypatch.delenv(name)
    (tmp_path / "mine.py").write_text(THREAD_LOGGING_CODE)
    write_study(tmp_path, "models: {m: {kind: sklearn, factory: 'mine:build'}}")
    train_study(tmp_path, "models={m: {kind: fixed, inputs: [mass]}}")
    result = run_cli("train", "study.yaml", "--out", "out", "--executor", "iterative", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    counts = json.loads((tmp_path / "threads.txt").read_text().splitlines()[0])
    assert len(counts) >= 2
    assert set(counts) == {1}
