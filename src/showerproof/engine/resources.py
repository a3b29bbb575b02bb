"""The resources that each class of task requests."""

from typing import Literal, NamedTuple

from pydantic import Field, JsonValue, field_validator

from showerproof.settings import Settings

__all__ = ["Cluster", "Device", "JobOptions", "ResourceClass", "Resources"]

ResourceClass = Literal["generate", "process", "trees", "networks"]
Device = Literal["auto", "cpu", "gpu"]
JobOptions = dict[str, JsonValue]


class Cluster(Settings):
    """Options for dask-jobqueue: those under `all`, then those of each resource class."""

    all: JobOptions = {}
    generate: JobOptions = {}
    process: JobOptions = {}
    trees: JobOptions = {}
    networks: JobOptions = {}
    fits_per_gpu: int = Field(4, ge=1, le=64)

    @field_validator("all", "generate", "process", "trees", "networks")
    @classmethod
    def _check_single_lines(cls, options: JobOptions) -> JobOptions:
        for key, value in options.items():
            items = [*value, *value.values()] if isinstance(value, dict) else value
            for item in items if isinstance(items, list) else [items]:
                if isinstance(item, str) and not item.isprintable():
                    raise ValueError(f"{key}: {item!r} is not a single line of text")
        return options

    def get_options(self, resource_class: ResourceClass) -> JobOptions:
        """Return the options for the jobs of one resource class."""
        return {**self.all, **getattr(self, resource_class)}


class Resources(NamedTuple):
    """The batch options, and the device on which the class `networks` runs."""

    cluster: Cluster
    device: Device
