"""After any edits, copies and interruptions, a study ends as it would in a new directory."""

import shutil
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.flat_studies import train_study, write_flat_shower, write_study

from showerproof.engine import tasks
from showerproof.run import api

CODE = """
import awkward as ak, pathlib
from sklearn.tree import DecisionTreeClassifier
def read_number(name): return int((pathlib.Path(__file__).parent / name).read_text())
def x(particles): return ak.num(particles) % ({code} + 40 + read_number("x.txt"))
def tree(): return DecisionTreeClassifier(max_depth=1 + read_number("tree.txt"))
"""
STUDY = """
observables: {{x: 'mine:x'}}
models: {{tree: {{kind: sklearn, factory: 'mine:tree', inputs: [x, tau21]}}}}
seed: {seed}
shared_events: position
"""
INPUT_NAMES = "code", "x.txt", "tree.txt", "events", "seed", "showers"
STEPS = st.one_of(
    st.tuples(st.just("edit"), st.sampled_from(INPUT_NAMES)),
    st.tuples(st.sampled_from(["interrupt", "corrupt", "delete"]), st.integers(0, 30)),
    st.tuples(st.sampled_from(["run", "copy", "move", "clean"]), st.none()),
)


class EditedStudy:
    def __init__(self, root):
        self._directories = (root / str(index) for index in count())
        self.directory, self._values = next(self._directories), dict.fromkeys(INPUT_NAMES, 0)
        self.directory.mkdir()
        self._write_inputs()

    def apply_step(self, action, argument):
        match action:
            case "edit":
                self._values[argument] = 1 - self._values[argument]
                self._write_inputs()
            case "run":
                train_study(self.directory)
            case "interrupt":
                self._interrupt_run(argument % 8)
            case "corrupt" | "delete":
                files = sorted(self.directory.glob("out/*/**/*.*"))
                path = files[argument * len(files) // 31]
                path.write_bytes(path.read_bytes()[::-1]) if action == "corrupt" else path.unlink()
            case "copy" | "move":
                transfer = shutil.copytree if action == "copy" else shutil.move
                self.directory = transfer(self.directory, next(self._directories))
            case "clean":
                api.clean(self.directory / "out")

    def _interrupt_run(self, task_count):
        """Interrupt a task after it has written its files, but before it is complete."""
        call_numbers, collect_dependencies = count(), tasks._collect_dependencies

        def collect_or_interrupt(*arguments):
            if next(call_numbers) == task_count:
                raise KeyboardInterrupt
            return collect_dependencies(*arguments)

        with pytest.MonkeyPatch.context() as patch, suppress(KeyboardInterrupt):
            patch.setattr(tasks, "_collect_dependencies", collect_or_interrupt)
            train_study(self.directory)

    def _write_inputs(self):
        values, directory = self._values, self.directory
        (directory / "mine.py").write_text(CODE.format(**values))
        for name in "x.txt", "tree.txt":
            (directory / name).write_text(str(values[name] * 3))
        showers = {"a": write_flat_shower(directory, "a", range(values["events"], 60))}
        if values["showers"]:
            showers["b"] = write_flat_shower(directory, "b", range(40), "herwig-angular")
        write_study(directory, STUDY.format(**values), **showers)


@settings(max_examples=8)
@given(st.lists(STEPS, min_size=6, max_size=10))
def test_any_sequence_of_steps_ends_equal_to_a_run_in_a_new_directory(steps):
    with tempfile.TemporaryDirectory() as root:
        study = EditedStudy(Path(root))
        for step in ("run", None), *steps:
            study.apply_step(*step)
        actual, expected = (train_study(study.directory, output_name=n) for n in ("out", "new"))
        for name in "matrix", "losses", "verdict":
            assert actual.get_table(name).equals(expected.get_table(name))
        assert actual.get_scores("tree", "a", "a").equals(expected.get_scores("tree", "a", "a"))
