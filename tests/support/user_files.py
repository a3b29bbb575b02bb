"""Writers of small files in every supported format, all with the same hand-built event."""

import io

import awkward as ak
import numpy as np
import pandas as pd
import pyhepmc
import uproot

from showerproof.jets.particles import Events
from showerproof.samples.readers.formats import read_entry_range, split_input_file
from support.kinematics import make_massless_p4

NO_B = "selection.b_hadrons=0"
"""The override for files without B hadrons."""
PRONGS = [(150, 0, 0), (50, 0, 0.001), (200, 0.62, 0)]
"""The (pT, y, phi) of the jet's constituents. The jet has pT 400 GeV and mass 126 GeV."""

# A B* decays to a B, which mixes and decays; this chain gives one ghost.
# A second B decays directly.
EVENT_RECORD = [  # PDG ID, status, mother index, (pT, y, phi) or pz
    (2212, 4, None, 7000),
    (2212, 4, None, -7000),
    (21, 21, 0, 700),
    (21, 21, 1, -300),
    (513, 2, 2, (200, 0, 0)),
    (-521, 2, 3, (230, 0.62, 0)),
    (22, 1, 4, PRONGS[1]),
    (511, 2, 4, (150, 0, 0)),
    (-511, 2, 7, (150, 0, 0)),
    (211, 1, 8, PRONGS[0]),
    (-211, 1, 5, PRONGS[2]),
    (14, 1, 5, (30, 0.62, 0)),
]
PDG, STATUS = (np.array([row[i] for row in EVENT_RECORD], np.int32) for i in (0, 1))
MOTHER_INDEX = np.array([-1 if row[2] is None else row[2] for row in EVENT_RECORD], np.int32)
P4 = np.array(
    [
        make_massless_p4(momentum)[0]
        if isinstance(momentum, tuple)
        else [0, 0, momentum, abs(momentum)]
        for *_, momentum in EVENT_RECORD
    ]
)
CONSTITUENT_P4 = make_massless_p4(*PRONGS)


def read_input_file(input_file):
    """Return the events of all entry ranges of an `InputFile`, in one batch."""
    entry_ranges = split_input_file(input_file)
    return Events.concatenate(
        [batch for part in entry_ranges for batch in read_entry_range(input_file, part)]
    )


def make_gen_event(event_number, weights, scale=1.0, unit="GEV", final_state_pdg=None):
    event = pyhepmc.GenEvent(getattr(pyhepmc.Units, unit), pyhepmc.Units.MM)
    event.event_number = event_number
    if weights:
        event.run_info = pyhepmc.GenRunInfo()
        event.run_info.weight_names = list(weights)
        event.weights = list(weights.values())
    pdg = np.where(STATUS == 1, final_state_pdg, PDG) if final_state_pdg else PDG
    particles = [
        pyhepmc.GenParticle(tuple(scale * p4), *pdg_and_status)
        for p4, *pdg_and_status in zip(P4, pdg, STATUS, strict=True)
    ]
    for mother in sorted(set(MOTHER_INDEX) - {-1}):
        vertex = pyhepmc.GenVertex()
        vertex.add_particle_in(particles[mother])
        for child in np.flatnonzero(mother == MOTHER_INDEX):
            vertex.add_particle_out(particles[child])
        event.add_vertex(vertex)
    return event


def make_hepmc(version=3, event_count=3, weights=None, **options):
    """Return the bytes of a HepMC file."""
    stream = io.BytesIO()
    with pyhepmc.open(stream, "w", format=f"hepmc{version}") as file:
        for event_number in range(event_count):
            file.write(make_gen_event(event_number, weights, **options))
    return stream.getvalue()


def repeat_rows(values, event_count=3):
    return ak.from_regular(np.tile(values, (event_count, 1)))


def write_tree(path, tree_name, branches):
    with uproot.recreate(path) as file:
        types = {
            key: getattr(values, "type", None) or values.dtype for key, values in branches.items()
        }
        file.mktree(
            tree_name,
            {
                key: getattr(branch_type, "content", branch_type)
                for key, branch_type in types.items()
            },
        )
        file[tree_name].extend(branches)
    return path


def write_delphes(path, pythia_indices):
    """Write a Delphes file.

    With `pythia_indices`, entry 0 is the system, and the mother index 0 means no mother.
    """
    columns = {"PID": PDG, "Status": STATUS, "M1": MOTHER_INDEX}
    columns |= dict(zip(("Px", "Py", "Pz", "E"), P4.T.astype(np.float32), strict=True))
    if pythia_indices:
        system_entry = {"PID": 90, "Status": 11, "M1": -1}
        columns = {
            key: np.insert(values, 0, system_entry.get(key, 0)) for key, values in columns.items()
        }
        columns["M1"] += 1
    branches = {f"Particle.{key}": repeat_rows(values) for key, values in columns.items()}
    return write_tree(path, "Delphes", {**branches, "Event.Weight": repeat_rows([4e-9])})


def write_hepmc_root(path):
    event, data = make_gen_event(0, None), pyhepmc.GenEventData()
    event.write_data(data)
    branches = {
        f"particles.{key}": repeat_rows(data.particles[key].copy()) for key in ("pid", "status")
    }
    for i, key in enumerate(("px", "py", "pz", "e"), start=1):
        branches[f"particles.momentum.m_v{i}"] = repeat_rows(1000 * data.particles[key])
    branches |= {
        "links1": repeat_rows(np.array(data.links1)),
        "links2": repeat_rows(np.array(data.links2)),
    }
    scalars = {"event_number": np.arange(3), "momentum_unit": np.zeros(3, np.int32)}
    return write_tree(path, "hepmc3_tree", {**branches, **scalars, "weights": repeat_rows([2.0])})


def write_nanoaod(path, collection):
    pt, eta, phi = np.array(PRONGS, np.float32).T
    columns = {"pt": pt, "eta": eta, "phi": phi, "mass": 0 * pt, "pdgId": np.array([211, 22, -211])}
    branches = {f"{collection}_{key}": repeat_rows(values) for key, values in columns.items()}
    return write_tree(path, "Events", {**branches, "genWeight": np.full(3, -1.0)})


def write_jetclass(path, labels):
    """Write JetClass-II if `path` ends in .parquet, else JetClass in ROOT."""
    columns = {
        **dict(zip(("px", "py", "pz", "energy"), CONSTITUENT_P4.T, strict=True)),
        "charge": [1.0, 0, -1],
    }
    branches = {f"part_{key}": repeat_rows(values, len(labels)) for key, values in columns.items()}
    if path.suffix == ".parquet":
        ak.to_parquet(ak.Array({**branches, "jet_label": labels}), path, extensionarray=False)
        return path
    process_names = ["QCD", "Hbb", "Hcc", "Hgg", "H4q", "Hqql", "Zqq", "Wqq", "Tbqq", "Tbl"]
    label_branches = {
        f"label_{name}": np.array(labels) == i for i, name in enumerate(process_names)
    }
    return write_tree(path, "tree", branches | label_branches)


def write_energyflow(path, labels):
    padded_jets = np.zeros((len(labels), 7, 4))
    padded_jets[:, :3] = np.column_stack([PRONGS, [211, 22, -211]])
    np.savez_compressed(path, X=padded_jets, y=np.array(labels, float))
    return path


def write_top_tagging(path, labels, layout="table"):
    padded_row = (
        np.vstack([CONSTITUENT_P4, np.zeros((197, 4))])[:, [3, 0, 1, 2]].ravel().astype(np.float32)
    )
    column_names = [
        f"{component}_{slot}" for slot in range(200) for component in ("E", "PX", "PY", "PZ")
    ]
    table = pd.DataFrame(np.tile(padded_row, (len(labels), 1)), columns=column_names)
    table = pd.concat([table, pd.DataFrame({"ttv": 0, "is_signal_new": labels})], axis=1)
    table.to_hdf(path, key="table", format=layout, complib="blosc", complevel=1)
    return path


def make_lhe(hard_events, header="", weights=None, undecayed=False):
    """Return `hard_events` as the text of an LHE file from a matrix-element generator."""
    blocks = []
    for index, body in enumerate(hard_events.bodies):
        first_line, *rows = (line.split() for line in body.splitlines())
        if undecayed:
            rows = [[row[0], "1" if row[0] == "25" else row[1], *row[2:]] for row in rows[:4]]
        first_line[:3] = str(len(rows)), "7", str(1.0 if weights is None else weights[index])
        lines = "\n".join("   " + "  ".join(row) for row in [first_line, *rows])
        blocks.append(f"<event>\n{lines}\n#a comment\n<rwgt><wgt id='1'>2</wgt></rwgt>\n</event>\n")
    init = "<init>\n 2212 2212 0.7D+04 7.0e3 0 0 247000 247000 -4 1\n 1.0 0.1 1.0 7\n</init>\n"
    preamble = f'<LesHouchesEvents version="3.0">\n<header>\n{header}\n</header>\n{init}'
    return f"{preamble}{''.join(blocks)}</LesHouchesEvents>\n"


def parse_lhe_rows(body):
    """Return the numbers of each particle in the text of an LHE event."""
    return np.array([line.split() for line in body.splitlines()[1:]], float)
