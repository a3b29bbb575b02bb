"""Reading and writing study files, and applying `--set` to them."""

import io
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from showerproof.errors import InputError
from showerproof.run.study.settings import Study, expand_models
from showerproof.validation import validate_settings

__all__ = ["STUDY_HEADER", "apply_overrides", "dump_study", "format_yaml", "read_study"]

STUDY_HEADER = "# The study as showerproof resolved it"
"""The start of the study file that an output directory stores."""

_MAX_BYTES = 1 << 20
_MAX_VALUES = 100_000
_FLOAT_TAG = "tag:yaml.org,2002:float"


def read_study(
    path: Path,
    overrides: Iterable[str] = (),
    directory: Path | None = None,
    checks_files: bool = True,
) -> Study:
    """Read a study file, apply `KEY=VALUE` overrides, and check the result.

    Paths are relative to `directory`, by default the file's own. Without `checks_files`, they need
    not exist.
    """
    try:
        with path.open("rb") as file:
            text = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if len(text) > _MAX_BYTES:
        raise InputError(f"{path}: a study file may be at most {_MAX_BYTES >> 20} MB")
    values = _parse_yaml(text, str(path))
    if not isinstance(values, dict):
        raise InputError(
            f"{path}: expected `key: value` lines; `showerproof init example` shows some"
        )
    values.setdefault("models", list(Study.model_fields["models"].default))
    if text.startswith(STUDY_HEADER.encode()) and isinstance(values.get("selection"), dict):
        values["selection"].setdefault("truth_match", "none")  # format 1 matched no jets
    values = apply_overrides(values, overrides)
    study = validate_settings(Study, values, str(path), directory or path.parent, checks_files)
    return _resolve_defaults(study) if checks_files else study


def apply_overrides(values: dict[str, Any], overrides: Iterable[str]) -> dict[str, Any]:
    """Apply each `dotted.key=value`, whose value is YAML."""
    for override in [overrides] if isinstance(overrides, str) else overrides:
        key, separator, text = override.partition("=")
        if not separator:
            raise InputError(f"--set {override}: expected KEY=VALUE, such as folds=10")
        if "models" in values:
            with suppress(ValueError):  # validation reports it, with its key
                values = {**values, "models": expand_models(values["models"])}
        values = _assign_value(values, key.strip().split("."), _parse_yaml(text, f"--set {key}"))
    return values


def dump_study(study: Study) -> str:
    """Return the study as YAML, with every default written out."""
    return format_yaml(study.model_dump(mode="json"))


def format_yaml(values: dict[str, Any]) -> str:
    """Return settings as YAML, in their order."""
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.dump(values, text)
    return text.getvalue()


def _resolve_defaults(study: Study) -> Study:
    """Fill in the settings that depend on the input files or on the installed parton densities."""
    generators = {name: generator.apply_tuned_pdf() for name, generator in study.generated.items()}
    files = [
        (shower.signal[0], shower.reader_options)
        for shower in study.user_showers.values()
        if "radius" not in study.jets.model_fields_set
    ]
    jets = study.jets
    if files:
        from showerproof.samples.readers.formats import supply_radius

        jets = supply_radius(jets, files)
    changes = {"showers": study.showers | generators, "jets": jets}
    if stored := study.measurement.stored:  # a default cut applies only to a column that is mapped
        no_cuts = {"mass": ("mass", (0.0, math.inf)), "b_hadrons": ("n_b_hadrons", 0)}
        changes["selection"] = study.selection.model_copy(
            update={
                key: value
                for key, (name, value) in no_cuts.items()
                if name not in stored and key not in study.selection.model_fields_set
            }
        )
    return study.model_copy(update=changes)


def _assign_value(values: object, keys: list[str], value: object) -> dict[str, Any]:
    """Return a copy with one value changed, since a YAML alias may share the original."""
    section = dict(values) if isinstance(values, dict) else {}
    first, *rest = keys
    section[first] = _assign_value(section.get(first), rest, value) if rest else value
    return section


def _parse_yaml(text: str | bytes, source: str) -> Any:
    try:
        yaml = YAML(typ="safe", pure=True)
        root = yaml.compose(text)
        for node in _list_nodes(root, source):
            # A float such as 5e2 could not be told from 500.000, which is rejected as a count.
            if node and node.tag == _FLOAT_TAG and re.fullmatch(r"\d[eE]\+?0?[12]", node.value):
                node.tag, node.value = "tag:yaml.org,2002:int", f"{float(node.value):.0f}"
        return root and yaml.constructor.construct_document(root)
    except MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        problem = str(error.problem).split(" with value")[0]
        if "\N{NO-BREAK SPACE}" in (getattr(error.problem_mark, "buffer", None) or ""):
            problem += " (the text contains no-break spaces, which YAML does not treat as spaces)"
        raise InputError(f"{source}: {line}{problem}") from error
    except RecursionError as error:
        raise InputError(f"{source}: the settings are nested too deeply") from error
    except (YAMLError, ValueError, TypeError) as error:
        raise InputError(f"{source}: not YAML text: {str(error).splitlines()[0]}") from error


def _list_nodes(root: Node | None, source: str) -> list[Node | None]:
    """Return all nodes. Raise `InputError` if aliases or merge keys expand to a huge structure."""
    nodes = [root]
    for node in nodes:
        if isinstance(node, MappingNode):
            nodes.extend(child for pair in node.value for child in pair)
        elif isinstance(node, SequenceNode):
            nodes.extend(node.value)
        if len(nodes) > _MAX_VALUES:
            raise InputError(f"{source}: a study may contain at most {_MAX_VALUES:,} values")
    return nodes
