"""A generator that the package does not have: Pythia with final-state radiation only."""

import numpy as np

from showerproof.hashing import derive_seed
from showerproof.samples.generators.base import Generator
from showerproof.samples.pythia_setup import configure_pythia, initialise_pythia, reseed_pythia
from showerproof.samples.records import ParticleList, Record


def convert_particles(particles):
    p4 = np.array([(p.px(), p.py(), p.pz(), p.e()) for p in particles]).reshape(-1, 4)
    return ParticleList(p4, np.array([p.id() for p in particles], np.int32))


class FinalStateShower(Generator):
    generator: str = "final-state"
    shower: str = "fsr"
    alpha_s: float = 0.1365

    @classmethod
    def get_program_version(cls):
        return "1.0"

    def shower_events(self, hard_events, run):
        lhe_file = run.scratch_directory / "hard.lhe"
        hard_events.write_lhe(lhe_file, "<event>\n{body}</event>\n")
        settings = ["Beams:frameType = 4", "PartonLevel:ISR = off", "PartonLevel:MPI = off"]
        pythia = configure_pythia([*settings, f"TimeShower:alphaSvalue = {self.alpha_s}"])
        pythia.settings.word("Beams:LHEF", str(lhe_file))
        initialise_pythia(pythia)
        reseed_pythia(pythia, derive_seed(*run.seed_parts), hard_events.start_index)
        for row, event_index in enumerate(hard_events.event_indices):
            if pythia.next():
                stable = convert_particles([p for p in pythia.event.particles() if p.isFinal()])
                bosons = convert_particles(
                    [p for p in pythia.event.particles() if p.idAbs() == 24][-1:]
                )
                identity = hard_events.hard_event_ids[row], hard_events.weight[row]
                yield Record(event_index, *identity, stable, {"WBoson": bosons})
