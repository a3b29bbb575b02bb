"""The variables that `preprocess.json` files name, as weaver's and CMS's producers define them."""

from collections.abc import Callable

import awkward as ak
import numpy as np

from showerproof.arrays import Floats, Mask

__all__ = ["VARIABLES", "ParticleKinematics"]

_PION_MASS = 0.13957
_SCALED_JET_PT = 500.0


class ParticleKinematics:
    """Flat arrays over the constituents of some jets. A jet is the sum of its constituents."""

    def __init__(self, particles: ak.Array) -> None:
        self.counts = ak.to_numpy(ak.num(particles))
        self.jet_index = np.repeat(np.arange(len(self.counts)), self.counts)
        flat = ak.flatten(particles)
        self.p4 = np.array([ak.to_numpy(flat[name]) for name in ("px", "py", "pz", "E")])
        self.jet_p4 = np.array(
            [np.bincount(self.jet_index, x)[self.jet_index] for x in self.p4], float
        )
        self.pt, self.eta, self.phi = _convert_to_polar(self.p4)
        self.jet_pt, self.jet_eta, jet_phi = _convert_to_polar(self.jet_p4)
        self.delta_eta = self.eta - self.jet_eta
        self.delta_phi = (self.phi - jet_phi + np.pi) % (2 * np.pi) - np.pi
        self.charge, self.species = ak.to_numpy(flat["charge"]), np.abs(ak.to_numpy(flat["pdg"]))

    def compute_rapidity_along_jet(self) -> Floats:
        """Return the rapidity along the jet's axis, with the pion mass that CMS assumes."""
        momentum, axis = self.p4[:3], self.jet_p4[:3] / np.linalg.norm(self.jet_p4[:3], axis=0)
        energy = np.hypot(np.linalg.norm(momentum, axis=0), _PION_MASS)
        return np.asarray(np.arctanh((momentum * axis).sum(axis=0) / energy))

    def is_hadron(self) -> Mask:
        """Return the mask of all particles but electrons, muons and photons."""
        return ~np.isin(self.species, (11, 13, 22))


def _convert_to_polar(p4: Floats) -> tuple[Floats, Floats, Floats]:
    pt = np.hypot(p4[0], p4[1])
    return pt, np.arcsinh(p4[2] / pt), np.arctan2(p4[1], p4[0])


_Definition = Callable[[ParticleKinematics], Floats | Mask]

_DEFINITIONS: dict[str, _Definition] = {
    "part_deta pfcand_etarel": lambda p: p.delta_eta * np.where(p.jet_eta > 0, 1, -1),
    "part_dphi pfcand_phirel": lambda p: p.delta_phi,
    "jet_pfcand_deta": lambda p: -p.delta_eta,
    "jet_pfcand_dphi": lambda p: -p.delta_phi,
    "jet_pfcand_etarel": lambda p: p.compute_rapidity_along_jet(),
    "pfcand_btagEtaRel": lambda p: p.compute_rapidity_along_jet() * (p.charge != 0),
    "part_deltaR pfcand_deltaR": lambda p: np.hypot(p.delta_eta, p.delta_phi),
    "part_eta jet_pfcand_eta": lambda p: p.eta,
    "part_phi": lambda p: p.phi,
    "pfcand_abseta": lambda p: np.abs(p.eta),
    "part_px pfcand_px": lambda p: p.p4[0],
    "part_py pfcand_py": lambda p: p.p4[1],
    "part_pz pfcand_pz": lambda p: p.p4[2],
    "part_energy pfcand_energy": lambda p: p.p4[3],
    "part_pt": lambda p: p.pt,
    "part_pt_log pfcand_pt_log pfcand_pt_log_nopuppi jet_pfcand_pt_log": lambda p: np.log(p.pt),
    "part_e_log pfcand_e_log pfcand_e_log_nopuppi jet_pfcand_energy_log": lambda p: np.log(p.p4[3]),
    "part_logptrel pfcand_ptrel_log": lambda p: np.log(p.pt / p.jet_pt),
    "part_logerel pfcand_erel_log": lambda p: np.log(p.p4[3] / p.jet_p4[3]),
    "part_px_scale": lambda p: p.p4[0] * _SCALED_JET_PT / p.jet_pt,
    "part_py_scale": lambda p: p.p4[1] * _SCALED_JET_PT / p.jet_pt,
    "part_pz_scale": lambda p: p.p4[2] * _SCALED_JET_PT / p.jet_pt,
    "part_energy_scale": lambda p: p.p4[3] * _SCALED_JET_PT / p.jet_pt,
    "part_pt_scale": lambda p: p.pt * _SCALED_JET_PT / p.jet_pt,
    "part_pt_scale_log": lambda p: np.log(p.pt * _SCALED_JET_PT / p.jet_pt),
    "part_e_scale_log": lambda p: np.log(p.p4[3] * _SCALED_JET_PT / p.jet_pt),
    "part_isElectron pfcand_isEl": lambda p: p.species == 11,
    "part_isMuon pfcand_isMu": lambda p: p.species == 13,
    "part_isPhoton pfcand_isGamma": lambda p: p.species == 22,
    "part_isChargedHadron pfcand_isChargedHad": lambda p: p.is_hadron() & (p.charge != 0),
    "part_isNeutralHadron pfcand_isNeutralHad": lambda p: p.is_hadron() & (p.charge == 0),
    "part_charge pfcand_charge jet_pfcand_charge": lambda p: p.charge,
    "part_mask pfcand_mask jet_pfcand_mask": lambda p: np.ones(len(p.pt)),
}

VARIABLES = {name: function for names, function in _DEFINITIONS.items() for name in names.split()}
