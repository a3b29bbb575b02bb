"""The time to read HepMC and flat files, side by side with another installation of showerproof.

    python benchmarks/reading.py OTHER_PYTHON [--events N] [--repeats R]

Both interpreters run `api.write_jets` on the same files, in turns. The selection's minimum pT
rejects every jet, and a b requirement also spares most of the clustering and parsing. Each time is
the lowest CPU time of the repeats, after a first call that loads the compiled code.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import awkward as ak
import numpy as np
import pyhepmc
import uproot

from showerproof.samples.pythia_setup import configure_pythia, initialise_pythia

TIMER = """
import sys, time
from showerproof.run import api
for line in sys.stdin:
    file, *overrides = line.rstrip().split("|")
    start = time.process_time()
    api.write_jets([file], "jets.parquet", ["selection.pt=[5000, null]", *overrides], workers=1)
    print(time.process_time() - start, flush=True)
"""
NO_B = "selection.b_hadrons=0"
COLUMNS = "columns={pt: pt, eta: eta, phi: phi, mass: mass, pdg: pdg}"
CASES = {
    "HepMC 2": ["2.hepmc", NO_B],
    "HepMC 2, two B hadrons": ["2.hepmc"],
    "HepMC 3": ["3.hepmc", NO_B],
    "HepMC 3, two B hadrons": ["3.hepmc"],
    "Flat parquet, events": ["flat.parquet", NO_B, COLUMNS],
    "Flat parquet, not clustered": ["flat.parquet", NO_B, COLUMNS, "columns.rows=jets"],
    "Flat ROOT, events": ["flat.root", NO_B, COLUMNS],
    "Flat ROOT, not clustered": ["flat.root", NO_B, COLUMNS, "columns.rows=jets"],
}
DISTINCT_EVENT_COUNT = 50


def convert_to_hepmc(record):
    """Return a Pythia event as a HepMC event, with one vertex for each first mother."""
    event, vertices = pyhepmc.GenEvent(), {}
    entries = record.particles()
    particles = [
        pyhepmc.GenParticle((p.px(), p.py(), p.pz(), p.e()), p.id(), p.statusHepMC())
        for p in entries
    ]
    for index, entry in enumerate(entries[1:], start=1):
        # HepMC 3 needs mothers first, so initial-state partons are attached to a beam.
        if mother := entry.mother1() if entry.mother1() < index else 1:
            if mother not in vertices:
                vertices[mother] = pyhepmc.GenVertex()
                vertices[mother].add_particle_in(particles[mother])
            vertices[mother].add_particle_out(particles[index])
    for vertex in vertices.values():
        event.add_vertex(vertex)
    event.cross_section = pyhepmc.GenCrossSection()
    event.weights = [1.0]
    event.cross_section.set_cross_section(1e4, 1e2)
    return event


def write_files(directory, event_count):
    """Write QCD events as HepMC, and ten times as many as flat files."""
    pythia = configure_pythia(["HardQCD:all = on", "PhaseSpace:pTHatMin = 300"])
    initialise_pythia(pythia)
    events, rows = [], []
    while len(events) < DISTINCT_EVENT_COUNT:
        if pythia.next():
            events.append(convert_to_hepmc(pythia.event))
            stable = (p for p in pythia.event.particles() if p.isFinal())
            rows.append([(p.pT(), p.eta(), p.phi(), p.m(), p.id()) for p in stable])
    for version in 2, 3:
        with pyhepmc.open(directory / f"{version}.hepmc", "w", format=f"hepmc{version}") as file:
            for index in range(event_count):
                file.write(events[index % DISTINCT_EVENT_COUNT])
    lists = ak.Array(rows)[np.arange(10 * event_count) % DISTINCT_EVENT_COUNT]
    columns = dict(zip(("pt", "eta", "phi", "mass", "pdg"), ak.unzip(lists), strict=True))
    ak.to_parquet(ak.Array(columns), directory / "flat.parquet", extensionarray=False)
    with uproot.recreate(directory / "flat.root") as file:
        file.mktree("Events", columns)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other_python")
    parser.add_argument("--events", type=int, default=300)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    environments = {
        sys.executable: os.environ,
        arguments.other_python: {**os.environ, "PYTHONPATH": ""},
    }
    with tempfile.TemporaryDirectory() as directory:
        write_files(Path(directory), arguments.events)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        timers = [
            subprocess.Popen([python, "-c", TIMER], cwd=directory, env=environment, **pipes)
            for python, environment in environments.items()
        ]
        print("| File | This, s | Other, s | Ratio |\n|---|---|---|---|")
        for title, case in CASES.items():
            seconds = []
            for timer in timers * (arguments.repeats + 1):
                print("|".join(case), file=timer.stdin)
                seconds.append(float(timer.stdout.readline()))
            this, other = np.reshape(seconds, (-1, 2))[1:].min(axis=0)
            print(f"| {title} | {this:.2f} | {other:.2f} | {this / other:.2f} |", flush=True)
        for timer in timers:
            timer.communicate()


if __name__ == "__main__":
    main()
