"""The masses, decay tables and quantum numbers in the SLHA blocks of an LHE header."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from showerproof.errors import InputError

__all__ = ["DecayChannel", "Slha", "parse_slha"]


class DecayChannel(NamedTuple):
    """One line of a decay table."""

    branching_ratio: float
    daughters: tuple[int, ...]


class Slha(NamedTuple):
    """Particle data by PDG ID."""

    masses: dict[int, float]
    widths: dict[int, float]
    channels: dict[int, list[DecayChannel]]
    quantum_numbers: dict[int, dict[int, int]]
    """By the keys 1 (three times the charge), 2 (spin states), 3 (colour) and 4 (antiparticle)."""


def parse_slha(text: str) -> Slha:
    """Return the particle data in `text`, ignoring all other blocks and any other text."""
    slha, heading = Slha({}, {}, {}, {}), ["other"]
    for line in text.lower().splitlines():
        if not (fields := re.split("[#!]", line)[0].split()):
            continue
        if not (numbers := _parse_numbers(fields)):
            heading = fields
            if fields[0] == "decay" and len(numbers := _parse_numbers(fields[1:3])) == 2:
                slha.widths[int(numbers[0])], slha.channels[int(numbers[0])] = numbers[1], []
            continue
        match heading, numbers:
            case ["block", "mass", *_], [pdg, mass, *_]:
                slha.masses[int(pdg)] = abs(mass)
            case ["block", "qnumbers", pdg_text, *_], [key, value, *_]:
                slha.quantum_numbers.setdefault(int(pdg_text), {})[int(key)] = int(value)
            case ["decay", pdg_text, *_], [ratio, count, *daughters] if (
                ratio > 0 and pdg_text.lstrip("-").isdigit()
            ):
                if not 2 <= count <= len(daughters):
                    raise InputError(f"the decay table of {pdg_text} has the invalid line {line!r}")
                channel = DecayChannel(ratio, tuple(map(int, daughters[: int(count)])))
                slha.channels.setdefault(int(pdg_text), []).append(channel)
    return slha


def _parse_numbers(fields: Sequence[str]) -> list[float]:
    """Return the leading fields that are numbers."""
    numbers: list[float] = []
    with suppress(ValueError):
        for field in fields:
            numbers.append(float(field.replace("d", "e")))  # noqa: PERF401
    return numbers
