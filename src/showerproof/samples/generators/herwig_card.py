"""Herwig's input card, and the check that each of the user's lines took effect."""

import math
import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn

from showerproof.samples.generators.herwig_models import HerwigModel
from showerproof.samples.generators.herwig_setup import Herwig
from showerproof.samples.generators.setting_errors import (
    DECAYED_PARTICLE_REASON,
    SHOWER_MODEL_REASON,
    VARIATION_REASON,
    reject_setting,
)
from showerproof.samples.hard_events import HardEvents
from showerproof.samples.hard_setup import HardSetup, ParticleData

__all__ = ["RUN_FILE", "HerwigCard", "build_herwig_card", "write_run_file"]

RUN_FILE = "shard.run"

_CARD_TEMPLATE = """\
{particles}
library LesHouches.so
cd /Herwig/EventHandlers
create ThePEG::Cuts NoCuts
create ThePEG::LesHouchesFileReader Reader
set Reader:FileName hard.lhe
set Reader:Cuts NoCuts
set Reader:AllowedToReOpen No
set Reader:InitPDFs 0
set Reader:MomentumTreatment RescaleEnergy
set Reader:PDFA /Herwig/Partons/HardLOPDF
set Reader:PDFB /Herwig/Partons/HardLOPDF
set /Herwig/Partons/RemnantDecayer:AllowTop Yes
create ThePEG::LesHouchesEventHandler Handler
insert Handler:LesHouchesReaders 0 Reader
set Handler:PartonExtractor /Herwig/Partons/PPExtractor
set Handler:CascadeHandler /Herwig/Shower/ShowerHandler
set Handler:HadronizationHandler /Herwig/Hadronization/ClusterHadHandler
set Handler:DecayHandler /Herwig/Decays/DecayHandler
set Handler:WeightOption VarNegWeight
set Handler:EventNumbering LHE
set /Herwig/Shower/ShowerHandler:MaxPtIsMuF Yes
set /Herwig/Shower/ShowerHandler:RestrictPhasespace Yes
{matching}
{model}
cd /Herwig/Analysis
set HepMCFile:PrintEvent 1000000000
set HepMCFile:Format GenEvent
set HepMCFile:Units GeV_mm
set HepMCFile:Precision 10
set HepMCFile:Filename {output}
cd /Herwig/Generators
set EventGenerator:EventHandler /Herwig/EventHandlers/Handler
set EventGenerator:DebugLevel 0
set EventGenerator:PrintEvent 0
set EventGenerator:MaxErrors 1000000
erase EventGenerator:AnalysisHandlers 0
insert EventGenerator:AnalysisHandlers 0 /Herwig/Analysis/HepMCFile
{settings}
saverun shard /Herwig/Generators/EventGenerator
"""
# These are the shower settings of Herwig's own LHE-MCatNLO.in.
_MC_AT_NLO_LINES = """\
cd /Herwig/Shower
set PartnerFinder:PartnerMethod Random
set PartnerFinder:ScaleChoice Partner
set KinematicsReconstructor:InitialInitialBoostOption LongTransBoost
set KinematicsReconstructor:ReconstructionOption General
set KinematicsReconstructor:InitialStateReconOption Rapidity
set ShowerHandler:SpinCorrelations No"""

_RESERVED_PATTERN = re.compile(
    r"/Herwig/EventHandlers/(Reader|NoCuts|Luminosity)|/Herwig/Analysis/HepMCFile|/Herwig/Random"
    r"|/Herwig/MatrixElements/|/Herwig/Cuts/"
    r"|.*:(RandomNumberGenerator|LuminosityFunction|NumberOfEvents|LesHouchesReaders|Cuts)\b"
)
_RESONANCE_NAMES = {6: "t|tbar", 23: "Z0", 24: "W[+-]", 25: "h0"}


class _Command(NamedTuple):
    """One of the user's lines."""

    text: str
    verb: str
    target: str
    """The absolute path of an object, followed by a colon and an interface."""
    values: list[str]

    def reject(self, reason: str) -> NoReturn:
        reject_setting(self.text, reason)


class HerwigCard(NamedTuple):
    """What a shower's keys add to the default card."""

    models: Sequence[HerwigModel] = ()
    pdf: str | None = None
    user_settings: Sequence[str] = ()
    variation_lines: Sequence[str] = ()


def build_herwig_card(card: HerwigCard, output_path: str, setup: HardSetup | None = None) -> str:
    """Return the input card that writes HepMC to `output_path`.

    For speed, it omits Herwig's consistency analysis and writes 10 digits instead of 16.
    """
    return _CARD_TEMPLATE.format(
        particles="\n".join(_declare_particles(setup.new_particles if setup else ())),
        matching=_MC_AT_NLO_LINES if setup and setup.matched_shower else "",
        output=output_path,
        model="\n".join(line for model in card.models for line in model.lines),
        settings="\n".join([*map(_redirect_handler, card.user_settings), *card.variation_lines]),
    )


def write_run_file(
    herwig: Herwig,
    directory: Path,
    card: HerwigCard,
    output_path: str,
    hard_events: HardEvents,
) -> None:
    """Write `RUN_FILE` in `directory`. Raise `InputError` for a line that has no effect on it."""
    commands = list(_parse_commands(card, hard_events.find_decayed_ids()))
    hard_events.write_lhe(
        directory / "hard.lhe", "<event>\n{body}<event num>{number}</event num>\n</event>\n"
    )
    numeric_commands = {
        command.target: command
        for command in commands
        if command.verb == "set" and re.fullmatch(r"[-+.\d][-+.,\deE]*", command.values[-1])
        if len(command.values) == 1
    }
    text = build_herwig_card(card, output_path, hard_events.setup)
    queries = "".join(f"get {target}\n" for target in numeric_commands)
    (directory / "shard.in").write_text(text + queries)
    repository = herwig.build_repository(directory, card.pdf)
    # With -i in place of -I, Herwig skips the models' snippets without an error.
    options = f"--repo={repository}", "-I", str(herwig.data_directory)
    output = herwig.run_command(["read", *options, "shard.in"], directory)

    answers = output.strip().splitlines()[::-1]
    for command, answer in zip(reversed(numeric_commands.values()), answers, strict=False):
        if not _is_equal_number(command.values[0], answer.split()[0]):
            command.reject(f"does not take effect: Herwig uses {answer}")
    used_objects = (directory / RUN_FILE).read_bytes() if commands else b""
    for command in commands:
        path = command.target.partition(":")[0]
        if f"{path}\n".encode() not in used_objects:
            command.reject(f"has no effect, because the run does not use {path}")


def _redirect_handler(line: str) -> str:
    """Apply a line for Herwig's default event handler to the one that replaces it in the card."""
    return re.sub(r"(?<=EventHandlers/)EventHandler(?=:)", "Handler", line)


def _parse_commands(card: HerwigCard, decayed_ids: Collection[int]) -> Iterator[_Command]:
    """Yield the lines that change an object. Raise `InputError` for one that is the study's."""
    for text in card.user_settings:
        verb, target, *values = [*_redirect_handler(text).partition("#")[0].split(), ""]
        command = _Command(
            text,
            verb,
            posixpath.normpath(posixpath.join("/Herwig/Generators", target)),
            values[:-1],
        )
        if verb == "create":
            continue
        if _RESERVED_PATTERN.match(command.target):
            command.reject("is reserved: the study sets the beams, seeds, output and hard process")
        if command.target.endswith(":CascadeHandler") and command.values != ["NULL"]:
            command.reject(SHOWER_MODEL_REASON)
        if any(re.match(model.unused_pattern, command.target) for model in card.models):
            command.reject("has no effect with this shower's keys `shower` and `hadronisation`")
        if any(command.target in line.split() for line in card.variation_lines):
            command.reject(VARIATION_REASON)
        names = "|".join(name for pdg, name in _RESONANCE_NAMES.items() if pdg in decayed_ids)
        if names and re.match(rf"/Herwig/Particles/({names})[:/]", command.target):
            command.reject(DECAYED_PARTICLE_REASON)
        # A vector's index precedes its value.
        value_count = len(command.values) - (len(command.values) > 1 and values[0].isdigit())
        if verb == "set" and value_count != 1:
            command.reject("needs exactly one value")
        yield command


def _is_equal_number(expected: str, actual: str) -> bool:
    try:
        return math.isclose(float(expected), float(actual), rel_tol=1e-4)
    except ValueError:
        return expected == actual


def _declare_particles(particles: Sequence[ParticleData]) -> Iterator[str]:
    """Yield the lines that create new particles. Herwig itself decays none of them."""
    for particle in particles:
        paths = {
            sign: f"/Herwig/Particles/X{particle.pdg}{suffix}"
            for sign, suffix in ((1, ""), (-1, "bar"))
        }
        for sign in (1, -1) if particle.has_antiparticle else (1,):
            colour = {1: 0, 8: 8}.get(particle.colour, sign * particle.colour)
            yield f"create ThePEG::ParticleData {paths[sign]}"
            yield (
                f"setup {paths[sign]} {sign * particle.pdg} {Path(paths[sign]).name} "
                f"{particle.mass} 0 0 0 {sign * particle.three_charge} {colour} "
                f"{particle.spin_states} 1"
            )
        if particle.has_antiparticle:
            yield f"makeanti {paths[-1]} {paths[1]}"
