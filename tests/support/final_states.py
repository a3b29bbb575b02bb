"""Writers of files that contain the stable particles of generated events."""

import awkward as ak
import numpy as np


def convert_to_polar(events):
    """Return a list of records for each event, with the fields of NanoAOD."""
    px, py, pz, energy = events.particles.p4.T
    pt = np.hypot(px, py)
    columns = {
        "pt": pt,
        "eta": np.arcsinh(pz / pt),
        "phi": np.arctan2(py, px),
        "mass": np.sqrt(np.maximum(energy**2 - pt**2 - pz**2, 0)),
        "pdgId": events.particles.pdg,
    }
    return ak.unflatten(ak.zip(columns), events.particles.counts)


def make_final_state_hepmc(
    events,
    *,
    mask=True,
    pdg=None,
    status=1,
    cross_section=None,
    is_cumulative=False,
    weight=1.0,
    number=None,
):
    """Return HepMC 3 text with the beams and the stable particles in `mask`."""
    particles = events.particles
    pdg = particles.pdg if pdg is None else pdg
    lines = ["HepMC::Version 3.02.06", "HepMC::Asciiv3-START_EVENT_LISTING"]
    for index in range(len(events)):
        rows = np.flatnonzero((particles.parent_index == index) & mask)
        lines += [f"E {index if number is None else number} 1 {len(rows) + 2}", "U GEV MM"]
        lines += [f"W {weight}"]
        if cross_section:
            value, error = cross_section, cross_section / 100
            if is_cumulative:
                value, error = cross_section * (index + 1), 0 if index else cross_section
            lines += [f"A 0 GenCrossSection {value} {error} -1 -1"]
        lines += ["P 1 0 2212 0 0 7000 7000 0.938 4", "P 2 0 2212 0 0 -7000 7000 0.938 4"]
        lines += ["V -1 0 [1,2]"]
        for barcode, row in enumerate(rows, start=3):
            p4 = " ".join(map(repr, particles.p4[row].tolist()))
            lines += [f"P {barcode} -1 {pdg[row]} {p4} 0 {status}"]
    return "\n".join([*lines, "HepMC::Asciiv3-END_EVENT_LISTING", ""]).encode()
