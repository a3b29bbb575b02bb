"""Pythia events and jets for the comparisons, generated once and cached on disk."""

from functools import cached_property

import numpy as np
import pyhepmc
import pythia8mc
import uproot

from showerproof.files import write_atomically
from showerproof.jets.particles import Events
from showerproof.jets.selection import select_jets
from showerproof.jets.settings import JetDefinition, Selection
from showerproof.models.algorithms.training_set import TrainingSet
from showerproof.processors.jet_table import read_sample_columns
from showerproof.run import api
from showerproof.samples.event_file import TREE_NAME, convert_event_branches, write_events
from showerproof.samples.labels import LABELS
from showerproof.samples.readers.conversion import convert_entry_range
from showerproof.samples.readers.formats import read_entry_range
from showerproof.samples.readers.input_file import EntryRange, EventIdPolicy, InputFile

EVENT_COUNTS = {"signal": 1000, "background": 2000}
PROCESS_SETTINGS = {
    "signal": ["HiggsSM:gg2Hg(l:t) = on", "25:onMode = off", "25:onIfAny = 5"],
    "background": ["HardQCD:all = on"],
}
COMMON_SETTINGS = [
    "Print:quiet = on",
    "Beams:eCM = 14000",
    "PhaseSpace:pTHatMin = 250",
    "PhaseSpace:pTHatMax = 500",
]
NO_SELECTION = Selection.model_validate({"pt": None, "mass": None, "b_hadrons": 0})
DEFAULT_STUDY_OVERRIDES = [
    "showers={pythia: {generator: pythia}}",
    "process.pt=[250, 500]",
    "jets_per_class=20000",
]


class BenchmarkInputs:
    """The inputs of the comparisons. Each file is written when it is first requested."""

    def __init__(self, work_directory, study_file=None, output_directory=None):
        self.work_directory = work_directory
        self._study_file = study_file
        self._output_directory = output_directory or work_directory / "study"
        work_directory.mkdir(parents=True, exist_ok=True)

    def get_hepmc_file(self, label):
        """Return a HepMC 3 file of complete events, without any selection."""
        if not (path := self.work_directory / f"{label}.hepmc").exists():
            with (
                write_atomically(path) as temporary_path,
                pyhepmc.open(temporary_path, "w") as file,
            ):
                for event in generate_hepmc_events(EVENT_COUNTS[label], PROCESS_SETTINGS[label]):
                    file.write(event)
        return path

    def get_event_file(self, label):
        """Return an event file of all events in the HepMC file."""
        if not (path := self.work_directory / f"{label}-all.root").exists():
            input_file = InputFile(path=str(self.get_hepmc_file(label)), selection=NO_SELECTION)
            # JetProcessor checks that the selection in the provenance is no tighter than its own.
            provenance = input_file.model_dump()
            with write_atomically(path) as temporary_path:
                write_events(temporary_path, read_entry_range(input_file, EntryRange()), provenance)
        return path

    def get_selected_event_file(self, label):
        """Return an event file of only the events with a selected jet, as a study stores them."""
        if not (path := self.work_directory / f"{label}-selected.root").exists():
            input_file = InputFile(path=str(self.get_hepmc_file(label)))
            id_policy = EventIdPolicy(0, overrides_existing_ids=True)
            with write_atomically(path) as temporary_path:
                convert_entry_range(input_file, EntryRange(), id_policy, temporary_path)
        return path

    @cached_property
    def jets(self):
        """The Higgs jets and then the QCD jets that are in the paper's windows of pT and mass."""
        batches = []
        for label in LABELS:
            with uproot.open(self.get_event_file(label)) as file:
                batches.append(convert_event_branches(file[TREE_NAME].arrays()))
        events = Events.concatenate(batches)
        return select_jets(events, JetDefinition(), Selection(b_hadrons=0)).jets

    def load_training_and_test_sets(self, tagger, jet_count):
        """Return two disjoint, shuffled sets of `jet_count` unweighted jets of both classes."""
        if self._study_file:
            study = api.load_study(self._study_file)
        else:
            study = api.load_study("quick", DEFAULT_STUDY_OVERRIDES)
        api.generate(study, self._output_directory)
        table_files, shower = api.process(study, self._output_directory), next(iter(study.showers))
        tagger_inputs, class_sets = tagger.get_inputs(), []
        for label in LABELS:
            table = read_sample_columns(table_files[shower, label], tagger_inputs.columns)
            array = tagger_inputs.build_array(table[:jet_count], study.measurement)
            is_signal = np.full(jet_count, label == "signal")
            class_sets.append(TrainingSet(array, is_signal, np.ones(jet_count)))
        all_jets = TrainingSet.concatenate(class_sets)
        permutation = np.random.default_rng(0).permutation(2 * jet_count)
        return [all_jets.take(indices) for indices in np.split(permutation, 2)]


def generate_hepmc_events(event_count, process_settings):
    pythia = pythia8mc.Pythia("", False)
    for line in *COMMON_SETTINGS, *process_settings:
        pythia.readString(line)
    pythia.init()
    for event_number in range(event_count):
        while not pythia.next():
            pass
        particles = pythia.event.particles()[1:]
        kinematics = np.array([(p.px(), p.py(), p.pz(), p.e(), p.m()) for p in particles]).T
        pdg, status, mother = np.array(
            [(p.id(), p.statusHepMC(), p.mother1()) for p in particles]
        ).T
        # HepMC requires a mother to precede its children, which is not so in Pythia's ISR.
        mother[mother > np.arange(len(mother))] = 1
        parents = np.column_stack([mother, mother])
        event = pyhepmc.GenEvent()
        event.from_hepevt(event_number, *kinematics, pdg, status, parents=parents)
        yield event
