"""The header of an LHE file: beams, cross section, matching scheme and particle data."""

import math
import re
from dataclasses import dataclass

from showerproof.errors import InputError
from showerproof.samples.hard_setup import HardSetup
from showerproof.samples.processes.slha import Slha, parse_slha

__all__ = [
    "UNNAMED_SHOWER_MESSAGE",
    "LheHeader",
    "check_not_merged",
    "parse_lhe_header",
    "parse_number",
]

UNNAMED_SHOWER_MESSAGE = (
    "the events have MC@NLO matching, but the header does not name their parton_shower"
)
_MERGING_SETTING_PATTERNS = (
    rb"^\s*(?P<value>[-+.\d]\S*?)\s*=\s*(ickkw|ktdurham|ptlund)\b",
    rb"^\s*(ickkw|ktdurham|ptlund)\s*=\s*(?P<value>[-+.\d][-+.\deEdD]*)",
)


@dataclass(frozen=True, eq=False)
class LheHeader:
    """The header of one generator run."""

    setup: HardSetup
    cross_section: float
    """In pb, or zero if the header has none."""
    error: float
    has_weights_in_pb: bool
    """Whether the mean event weight is the cross section."""
    slha: Slha


def parse_lhe_header(text: bytes) -> LheHeader:
    """Parse the text up to `</init>`. Raise `InputError` for unsupported beams or merging."""
    check_not_merged(text)
    try:
        fields = re.split(rb"<init(?:\s[^>]*)?>", text)[-1].replace(b"<", b" <").split()
        pdg1, pdg2, energy1, energy2, *_, strategy, process_count = map(parse_number, fields[:10])
        values = list(map(parse_number, fields[10 : 10 + 4 * int(process_count)]))
    except ValueError as error:
        raise InputError(
            "the <init> block must contain the two beams, and a line for each process"
        ) from error
    if (pdg1, pdg2) != (2212, 2212):
        raise InputError(
            f"the beam PDG IDs are {pdg1:.0f} and {pdg2:.0f}; only protons (2212) are supported"
        )
    matched_shower = _find_matched_shower(text)
    setup = HardSetup(
        beam_energies=(energy1, energy2),
        is_powheg=b"powheg" in text.lower() and not matched_shower,
        matched_shower=matched_shower,
    )
    return LheHeader(
        setup,
        cross_section=max(sum(values[::4]), 0),
        error=math.hypot(*values[1::4]),
        has_weights_in_pb=abs(strategy) == 4,
        slha=parse_slha(text.decode("latin-1")),
    )


def check_not_merged(text: bytes) -> None:
    """Raise `InputError` if a header or an event's tag requires the merging of multiplicities."""
    values = (
        parse_number(match["value"])
        for pattern in _MERGING_SETTING_PATTERNS
        for match in re.finditer(pattern, text, re.IGNORECASE | re.MULTILINE)
    )
    if any(value > 0 for value in values) or re.search(rb"npNLO\s*=\s*['\"]\s*\d", text):
        raise InputError(
            "the events require merging of jet multiplicities. Shower them with their own settings "
            "and list the HepMC files as a shower, or use events of one multiplicity"
        )


def parse_number(text: bytes) -> float:
    """Return a finite number, which may have a Fortran exponent such as 1.0D+03."""
    value = float(text.lower().replace(b"d", b"e"))
    if not math.isfinite(value):
        raise InputError(f"expected a finite number, found {value}")
    return value


def _find_matched_shower(text: bytes) -> str | None:
    if match := re.search(rb"^\s*'?(\w+)'?\s*=\s*parton_shower\b", text, re.MULTILINE):
        return match[1].decode().upper()
    if b"<montecarlomasses>" in text.lower():
        raise InputError(UNNAMED_SHOWER_MESSAGE)
    return None
