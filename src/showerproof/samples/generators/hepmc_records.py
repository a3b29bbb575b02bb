"""The particles of an event that a generator has written as HepMC text."""

from showerproof.samples.generators.base import ShowerRun
from showerproof.samples.hepmc_text import EventText
from showerproof.samples.records import NO_PARTICLES, ParticleList
from showerproof.samples.truth import select_truth

__all__ = ["extract_hepmc_particles"]


def extract_hepmc_particles(
    event_text: EventText, run: ShowerRun
) -> tuple[ParticleList, dict[str, ParticleList]]:
    """Return the stable particles and the truth collections, or none for too few B hadrons."""
    if not event_text.may_contain_b_hadrons(run.selection.b_hadrons):
        return NO_PARTICLES, {}
    graph = event_text.parse_graph()
    return graph.select_stable_particles(), select_truth(graph, run.selection, run.labels_flavour)
