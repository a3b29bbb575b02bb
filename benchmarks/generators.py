"""The CPU time that showerproof adds to each generator's own.

    python benchmarks/generators.py [CASE]... [--events N] [--class signal|background]

Each case makes one shard of the top study without the early veto, from hard events to the event
file. The generator's own time is that of the same events and settings with nothing read back:
Pythia's loops over `next`, or the programs' commands with their HepMC output discarded.
"""

import argparse
import multiprocessing
import os
import subprocess
import tempfile
import time
from pathlib import Path

from showerproof.hashing import derive_seed
from showerproof.jets.kinematics import compute_mass
from showerproof.run.stages.generate import plan_shards
from showerproof.run.study.settings import Study
from showerproof.samples.detector import DELPHES
from showerproof.samples.generators.generation import generate_shard
from showerproof.samples.generators.herwig_card import RUN_FILE, write_run_file
from showerproof.samples.generators.herwig_setup import find_herwig
from showerproof.samples.generators.pythia_card import configure_shower
from showerproof.samples.generators.sherpa_card import SHERPA
from showerproof.samples.generators.sherpa_run import prepare_directory
from showerproof.samples.generators.variations import parse_variation
from showerproof.samples.hepmc_text import split_events
from showerproof.samples.labels import LABELS
from showerproof.samples.programs import run_program
from showerproof.samples.pythia_setup import configure_pythia, reseed_pythia

CASES = {
    "simple": {"generator": "pythia"},
    "fsr-up": {"generator": "pythia", "variation": "fsr-up"},
    "vincia-global": {"generator": "pythia", "shower": "vincia-global"},
    "vincia": {"generator": "pythia", "shower": "vincia"},
    "dire": {"generator": "pythia", "shower": "dire"},
    "angular": {"generator": "herwig"},
    "dipole": {"generator": "herwig", "shower": "dipole"},
    "string": {"generator": "herwig", "hadronisation": "string"},
    "sherpa": {"generator": "sherpa"},
    "sherpa-cms": {"generator": "sherpa"},
}


def measure_cpu_seconds(function, *arguments, **options):
    """Return the CPU seconds that a call uses, in this process and in its subprocesses."""
    start_seconds = sum(os.times()[:4])
    function(*arguments, **options)
    return sum(os.times()[:4]) - start_seconds


def run_hard_process(shard, event_count):
    lower, _, upper = shard.process.compute_hard_range(shard.selection)
    cuts = f"PhaseSpace:pTHatMin = {lower}", f"PhaseSpace:pTHatMax = {upper}"
    settings = *shard.process.get_pythia_settings(shard.label), *cuts, "PartonLevel:all = off"
    pythia = configure_pythia([*settings, f"Beams:eCM = {shard.process.energy}"])
    pythia.init()
    for _ in range(event_count):
        pythia.next()


def time_pythia(shard, event_count, directory, seed):
    def run_loop():
        shower = shard.shower
        variation = parse_variation(shower.variation)
        pythia = configure_shower(shower.shower, None, (), hard_events.setup, variation)
        pythia.settings.word("Beams:LHEF", str(directory / "hard.lhe"))
        pythia.init()
        for index in range(event_count):
            reseed_pythia(pythia, seed, index)
            pythia.next()

    hard_events = shard.create_hard_source(None).read_events(range(event_count))
    hard_events.write_lhe(directory / "hard.lhe", "<event>\n{body}</event>\n")
    return measure_cpu_seconds(run_loop)


def time_herwig(shard, event_count, directory, seed):
    hard_events = shard.create_hard_source(None).read_events(range(event_count))
    if shard.shower.excludes_incoming_b:
        hard_events = hard_events.select_events(~hard_events.find_incoming_b_quarks())
    uses_strings, herwig = shard.shower.hadronisation == "string", find_herwig()
    output_path = "partons.hepmc" if uses_strings else os.devnull
    card = shard.shower.build_card()
    seconds = measure_cpu_seconds(write_run_file, herwig, directory, card, output_path, hard_events)
    command = [herwig.executable, "run", RUN_FILE, "-q", f"-N{len(hard_events)}", f"-s{seed}"]
    # Herwig exits with an error if it has replaced a failed event, and so runs out of input.
    options = {"cwd": directory, "env": herwig.build_environment(), "capture_output": True}
    seconds += measure_cpu_seconds(subprocess.run, command, **options)
    return seconds + (time_strings(directory / output_path) if uses_strings else 0)


def time_strings(path):
    """Return the time within Pythia's `next`, for the partons in a HepMC file."""
    pythia, seconds = configure_pythia(["ProcessLevel:all = off"]), 0.0
    pythia.init()
    with path.open("rb") as stream:
        for event_text in split_events(stream):
            graph, colours = event_text.parse_graph(), event_text.parse_colours()
            pythia.event.reset()
            for i in (graph.status == 1).nonzero()[0]:
                mass = compute_mass(graph.p4[[i]])[0]
                pythia.event.append(graph.pdg[i], 23, *colours[i], *graph.p4[i], mass)
            start_time = time.process_time()
            pythia.next()
            seconds += time.process_time() - start_time
    return seconds


def time_sherpa(shard, event_count, directory, seed):
    prepare_directory(directory, shard.create_hard_source(None), shard.shower.get_program_version())
    if not shard.detector:
        (directory / "events.hepmc2g").symlink_to(os.devnull)
    options = f"-e{event_count}", f"-R{seed}", "EVENT_OUTPUT=HepMC_GenEvent[events]"
    seconds = measure_cpu_seconds(run_program, [SHERPA.find_executable(), *options], directory)
    if shard.detector:
        (directory / "card.tcl").write_text(shard.detector.build_card(1))
        command = [DELPHES.find_executable(), "card.tcl", "out.root", "events.hepmc2g"]
        seconds += measure_cpu_seconds(run_program, command, directory)
    return seconds


def create_shard(name, label, directory):
    study = Study(
        showers={name: CASES[name]},
        process={"name": "top-qcd", "pt": [450, 1100]},
        selection={"jets_per_event": 2},
        generation={"shortcut": False},
        detector="cms" if name.endswith("cms") else None,
        models=["bdt"],
    )
    return plan_shards(study, {}, directory)[name, label].settings


def time_generator(shard, event_count, directory):
    functions = {"pythia": time_pythia, "herwig": time_herwig, "sherpa": time_sherpa}
    seed_parts = [shard.seed, "shower", shard.label, shard.shower]
    seed = derive_seed(*seed_parts, *[0] * (shard.shower.generator != "pythia"))
    seconds = functions[shard.shower.generator](shard, event_count, directory, seed)
    if shard.shower.shares_hard_events:
        seconds += measure_cpu_seconds(run_hard_process, shard, event_count)
    return seconds


def compare_case(name, label, event_count, directory):
    """Return both CPU times. The two runs share one core, so a change in its speed affects both."""
    shard, path = create_shard(name, label, directory), directory / "events.root"
    with multiprocessing.get_context("fork").Pool(1) as pool:
        own_seconds = pool.apply_async(time_generator, (shard, event_count, directory))
        seconds = measure_cpu_seconds(generate_shard, shard, range(event_count), path)
        return own_seconds.get(), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--events", dest="event_count", metavar="N", type=int, default=2000)
    parser.add_argument("--class", dest="label", choices=LABELS, default="background")
    args = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as name:
        compare_case("simple", args.label, 50, Path(name))  # loads the compiled kernels
    print("| Case | Generator, ms per event | With showerproof | Added |")
    for case_name in args.cases or CASES:
        with tempfile.TemporaryDirectory() as name:
            own_seconds, seconds = compare_case(case_name, args.label, args.event_count, Path(name))
        times = (f"{1e3 * value / args.event_count:.1f}" for value in (own_seconds, seconds))
        print("|", case_name, *(f"| {t}" for t in times), f"| {seconds / own_seconds - 1:+.0%} |")


if __name__ == "__main__":
    main()
