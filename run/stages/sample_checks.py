"""Checks that the samples of a study can be trained on and compared with each other."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from showerproof.engine.tasks import TaskResult
from showerproof.errors import InputError
from showerproof.run.stages.context import Sample
from showerproof.run.stages.shards import EVENT_FILE, create_empty_sample_error
from showerproof.run.study.settings import Study
from showerproof.samples.stable_particles import SpeciesCounts, check_one_convention, count_species

__all__ = [
    "check_duplicate_files",
    "check_selected_jets",
    "check_stable_particles",
    "check_weight_sums",
    "check_weight_variations",
]

_Samples = Mapping[Sample, Sequence[TaskResult]]


def check_duplicate_files(shower_name: str, files: Iterable[tuple[str, object]]) -> None:
    """Raise `InputError` if two `files`, each a path and its content's identity, are equal."""
    first_paths: dict[object, str] = {}
    for path, content in files:
        if first_path := first_paths.get(content):
            other = "in each class" if first_path == path else f"as its copy {first_path}"
            raise InputError(f"showers.{shower_name}: {path} is listed twice, once {other}")
        first_paths[content] = path


def check_selected_jets(samples: _Samples) -> None:
    """Raise `InputError` if no jet of some sample passes the selection."""
    for (name, label), shards in samples.items():
        if not any(shard.value["jets"] for shard in shards):
            raise create_empty_sample_error(f"{name} {label} passes", shards)


def check_stable_particles(study: Study, samples: _Samples) -> None:
    """Raise `InputError` if a user's file differs from another sample in its stable hadrons.

    Among generated showers, such a difference is one that the study's settings request.
    """
    if not study.user_showers:
        return
    counts: dict[str, list[SpeciesCounts]] = {}
    for sample, shards in samples.items():
        for shard in shards:
            source = " ".join(sample) + (
                f" ({shard.value['path']})" if "path" in shard.value else ""
            )
            counts.setdefault(source, []).append(_get_species(shard, is_first=shard is shards[0]))
    check_one_convention(counts)


def check_weight_sums(samples: _Samples) -> None:
    """Raise `InputError` unless the weights of each sample's jets have a positive sum."""
    for (name, label), shards in samples.items():
        sum_w = sum(
            [*shard.value["cut_flow"].values()][-1]["sum_w"]
            for shard in shards
            if shard.value["jets"]
        )
        if sum_w <= 0:
            raise InputError(
                f"showers.{name}: the sum of the weights of its {label} jets is {sum_w:g}; "
                "efficiencies and training need a positive sum"
            )


def check_weight_variations(study: Study, samples: _Samples) -> None:
    """Raise `InputError` if a shower from weights has the same weights as its base in a class."""
    for (name, label), shards in samples.items():
        if (base := study.get_base(name)) != name:
            varied, nominal = (
                [shard.value["cut_flow"] for shard in s] for s in (shards, samples[base, label])
            )
            if varied == nominal:
                raise InputError(
                    f"showers.{name}: all of its {label} weights equal those of {base}, so it is "
                    "no variation. The files may have a dummy weight in its place"
                )


def _get_species(shard: TaskResult, is_first: bool) -> SpeciesCounts:
    """Return the stored counts. A format 1 sample has none, so its first shard is counted."""
    if "species" in shard.value or not is_first:
        return dict(shard.value.get("species", {}))
    from showerproof.samples.event_file import TREE_NAME
    from showerproof.samples.opening import open_root

    with open_root(str(shard.directory / EVENT_FILE)) as file:
        lists = file[TREE_NAME]["Particle_pdg"].array(library="np")
    return count_species(np.concatenate([np.empty(0, np.int32), *lists]))
