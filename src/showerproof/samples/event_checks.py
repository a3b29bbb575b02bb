"""The checks of the physics of users' events, which all readers share."""

import numpy as np

from showerproof.arrays import Mask
from showerproof.errors import InputError
from showerproof.jets.clustering import check_momenta
from showerproof.jets.kinematics import compute_mass, compute_pt
from showerproof.jets.particles import Events, Particles
from showerproof.jets.species import is_parton

__all__ = ["check_events", "check_only_forward_particles_missing", "check_pdg_ids"]

_MAX_EVENT_ENERGY = 3e5
"""In GeV: three times the highest energy of any planned collider."""
_MAX_PION_MASS = 30.0
"""In GeV. Rounding errors stay far below this mass, and a pion's mass in MeV is far above it."""
_SAMPLED_PARTICLE_COUNT = 2000
"""The number of particles from which a property of a whole file is inferred."""
_COMMON_STABLE_IDS = (0, 11, 13, 22, 111, 130, 211, 310, 321, 2112, 2212)
_UNSTABLE_BOSON_IDS = (23, 24, 25)
_SOFT_PT = 0.2
"""In GeV. Every hadron collision has pions and photons below this pT."""
_FULL_RAPIDITY_COVERAGE = 4.4


def check_events(events: Events, has_explicit_unit: bool) -> None:
    """Raise `InputError` unless `events` contain hadron-level particles with momenta in GeV."""
    check_momenta(events)
    pdg, (px, py, pz, energy) = events.particles.pdg, events.particles.p4.T
    _reject_particles(
        events, is_parton(pdg), "the event is not hadronised: {count} are quarks or gluons"
    )
    _reject_particles(
        events,
        np.isin(np.abs(pdg), _UNSTABLE_BOSON_IDS, kind="sort"),
        "{count} are undecayed W, Z or Higgs bosons",
    )
    _reject_particles(
        events,
        (energy < 0) | ((px == py) & (py == pz) & (px < 0)),
        "{count} have a negative energy or equal negative components; pad lists with zeros",
    )
    if not has_explicit_unit:
        _check_unit(events)


def check_pdg_ids(particles: Particles, field_name: str) -> None:
    """Raise `InputError` if the values of `field_name` cannot be PDG IDs of stable particles."""
    pdg = particles.pdg[:_SAMPLED_PARTICLE_COUNT]
    if len(pdg) >= 10 and np.isin(np.abs(pdg), _COMMON_STABLE_IDS).mean() < 0.2:
        raise InputError(
            f"the field {field_name!r} does not contain the PDG IDs of stable, hadron-level "
            f"particles: its first values are {pdg[:6].tolist()}"
        )


def check_only_forward_particles_missing(particles: Particles, required_rapidity: float) -> None:
    """Raise `InputError` if these incomplete final states lack particles that jets would contain.

    A record that omits only the particles beyond `required_rapidity` gives the complete jets.
    """
    pt, rapidity, _ = particles.where(compute_pt(particles.p4) > 0).pt_y_phi.T
    soft_ids = set(np.abs(particles.pdg[compute_pt(particles.p4) < _SOFT_PT]).tolist())
    coverage = np.abs(rapidity).max(initial=0)
    if not (211 in soft_ids and soft_ids & {22, 111}):
        raise InputError(
            "the event record is pruned: its stable particles lack part of the collision's energy, "
            f"and the soft pions or photons (the lowest pT is {pt.min(initial=np.inf):.2g} GeV). "
            "Jets need all stable particles; in Delphes, write Delphes/allParticles to Particle"
        )
    if coverage < min(required_rapidity, _FULL_RAPIDITY_COVERAGE) - 0.1:
        raise InputError(
            f"the event record is pruned: it has no stable particle beyond |y| = {coverage:.1f}. "
            "Set selection.max_rapidity to at most that value minus jets.radius"
        )


def _reject_particles(events: Events, is_invalid: Mask, message: str) -> None:
    if is_invalid.any():
        invalid_counts = events.particles.sum(is_invalid)
        row = np.argmax(invalid_counts > 0)
        count = f"{invalid_counts[row]:.0f} of its {events.particles.counts[row]} stable particles"
        raise InputError(f"event {events.event_index[row]}: {message.format(count=count)}")


def _check_unit(events: Events) -> None:
    particles = events.particles
    remedy = "If the momenta are in MeV, set `unit: MeV` (--set unit=MeV)"
    energy = particles.sum(particles.p4[:, 3])
    if (energy > _MAX_EVENT_ENERGY).any():
        raise InputError(
            f"event {events.event_index[energy.argmax()]}: the total energy of "
            f"{energy.max():,.0f} GeV exceeds {_MAX_EVENT_ENERGY:,.0f} GeV. {remedy}"
        )
    p4, pdg = particles.p4[:_SAMPLED_PARTICLE_COUNT], particles.pdg[:_SAMPLED_PARTICLE_COUNT]
    pion_masses = compute_mass(p4[np.abs(pdg) == 211])
    if len(pion_masses) and np.median(pion_masses) > _MAX_PION_MASS:
        raise InputError(f"the pions have a mass of {np.median(pion_masses):.4g} GeV. {remedy}")
    pt = compute_pt(p4)
    pt = pt[pt > 0]
    if len(pt) >= 10 * min(len(events), 100) > 0 and pt.min() > 50 and np.median(pt) > 500:
        raise InputError(
            f"half of the particles have a pT above {np.median(pt):,.0f} GeV. {remedy}"
        )
