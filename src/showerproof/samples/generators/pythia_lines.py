"""The syntax of Pythia's settings, and the lines that cannot act in a study's shower."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, NoReturn

from showerproof.samples.generators.setting_errors import HARD_PROCESS_REASON, reject_setting

__all__ = [
    "RESERVED_PREFIXES",
    "RESERVED_REASON",
    "PythiaLine",
    "check_line_applies",
    "expand_cards",
    "parse_pythia_lines",
]

_MAX_INCLUDE_DEPTH = 10
_LINE_PATTERN = re.compile(r"([A-Za-z0-9][^\s=]*)\s*=?\s*(.*?)\s*(?:[!#].*)?", re.DOTALL)

RESERVED_PREFIXES = "beams:", "random:", "partonshowers:model"
RESERVED_REASON = "is reserved: the study sets the beams, seeds and shower model"
_REASONS_BY_PREFIX = {
    RESERVED_PREFIXES: RESERVED_REASON,
    (
        *("phasespace:", "sigmaprocess:", "processlevel:all", "pdf:usehard", "pdf:phardset"),
        *("softqcd:", "lowenergyqcd:", "heavyion:", "secondhard:", "leftrightsymmmetry:"),
    ): HARD_PROCESS_REASON,
    ("uncertaintybands:", "variations:", "variationfrag:"): (
        "requests alternative weights, which are not stored; add a shower for each variation"
    ),
    ("powheg:", "jetmatching:", "merging:", "alpgen:", "main:", "parallelism:"): (
        "has no effect, because it is read by a main program that the study does not use"
    ),
}
_SIMPLE_SHOWER_PREFIXES = (
    *("timeshower:", "spaceshower:", "weakshower:", "oniashower:", "charmoniumshower:"),
    *("bottomoniumshower:", "enhancements:", "enhancedsplittings:"),
)
_MODEL_PREFIXES = {
    "simple": _SIMPLE_SHOWER_PREFIXES,
    "vincia": ("vincia:",),
    "dire": ("dire", "showerpdf:", "enhance:", "mem:"),
}
_SIMPLE_SHOWER_KEYS_IN_DIRE = re.compile(
    r"(time|space)shower:(alphas(value|order|usecmw)|ptmin(chg[ql])?|(renorm|factor)multfac"
    r"|(use)?fixedfacscale|qcdshower|qedshowerby[ql]|ptmax(match|fudge|fudgempi)|u1newshowerby.)"
    r"|timeshower:(interleave|ngluontoquark|ngammato(quark|lepton)|alphaemorder|allowbeamrecoil)"
    r"|spaceshower:(sameptasmpi|nquarkin)"
)
"""The settings of the simple shower that DireTimes and DireSpace also use."""


class PythiaLine(NamedTuple):
    """A line of the form `key = value`."""

    text: str
    key: str
    """In lower case, since Pythia ignores case. It is empty if Pythia would skip the line."""
    value: str

    def reject(self, reason: str) -> NoReturn:
        """Raise `InputError` with the line and `reason`."""
        reject_setting(self.text, reason)


def parse_pythia_lines(texts: Iterable[str]) -> Iterator[PythiaLine]:
    """Yield the lines that are not comments."""
    for text in map(str.strip, texts):
        if text and not text.startswith(("!", "#")):
            match = _LINE_PATTERN.fullmatch(text) or ("", "", "")
            yield PythiaLine(text, re.sub(":+", ":", match[1].lower()), match[2])


def expand_cards(
    texts: Iterable[str], directories: Sequence[Path], depth: int = 0
) -> Iterator[str]:
    """Replace each `include` of a card in `directories` by its lines. Pythia finds its tunes."""
    for text in texts:
        names = [line.value for line in parse_pythia_lines([text]) if line.key == "include"]
        paths = (directory / Path(name).expanduser() for name in names for directory in directories)
        if not (path := next(filter(Path.is_file, paths), None)):
            yield text
            continue
        if depth == _MAX_INCLUDE_DEPTH:
            raise ValueError(f"{text!r} nests cards more than {_MAX_INCLUDE_DEPTH} deep")
        card = re.sub(r"/\*.*?\*/", "", path.read_text("utf-8-sig", "replace"), flags=re.DOTALL)
        card = re.sub(r"\{[^{}]*\}", lambda vector: " ".join(vector[0].split()), card)
        lines = (" ".join(line.text.split()) for line in parse_pythia_lines(card.splitlines()))
        yield from expand_cards(lines, [path.parent, *directories], depth + 1)


def check_line_applies(line: PythiaLine, model: str) -> None:
    """Raise `InputError` if `line` is the study's to set, or the shower `model` would ignore it."""
    if not line.key:
        line.reject(
            "would be ignored: Pythia takes a line for a comment unless it starts with a letter "
            "or digit. A particle's line also applies to its antiparticle"
        )
    for prefixes, reason in _REASONS_BY_PREFIX.items():
        if line.key.startswith(prefixes):
            line.reject(reason)
    line_model = next(
        (m for m, prefixes in _MODEL_PREFIXES.items() if line.key.startswith(prefixes)), model
    )
    if line_model != model and not (
        model == "dire" and _SIMPLE_SHOWER_KEYS_IN_DIRE.fullmatch(line.key)
    ):
        hint = ""
        if line.key.endswith(":alphasvalue"):
            key = "Vincia:alphaSvalue" if model == "vincia" else "TimeShower:alphaSvalue"
            hint = f"; its coupling is {key}"
        line.reject(f"belongs to the {line_model} shower, and the {model} shower ignores it{hint}")
