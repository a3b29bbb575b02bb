"""The early veto, which aborts a Pythia event once none of its jets can pass the selection.

Pythia's showers and multiparton interactions evolve downwards in one common scale Q. Most of their
CPU time is spent at low Q, where a hard jet changes least. docs/shortcut.md gives the evidence for
each margin in this module.
"""

from collections.abc import Callable

import pythia8mc

from showerproof.jets.settings import Selection
from showerproof.samples.generators.pythia_models import PYTHIA_MODELS

__all__ = ["EarlyVeto", "VetoTest", "build_veto_tests"]

_KINEMATIC_TEST_SCALES = (10.0, 5.0)

_NEUTRINO_PDG_IDS = (12, 14, 16)
_RESONANCE_SHOWER_POSITION = 5  # Pythia's iPos for a step in a resonance decay, where Q restarts


class VetoTest:
    """The selection's lower edges, loosened by margins for the evolution below `scale`."""

    def __init__(
        self, scale: float, radius: float, selection: Selection, min_b_quarks: int
    ) -> None:
        self.scale = scale
        self.min_b_quarks = min_b_quarks
        self.max_b_delta_r = radius + 0.4
        # The margin covers later emissions, recoil, and the underlying event in the jet area.
        self.min_pt = (selection.pt[0] - scale - 10 * radius**2) / 1.02
        # An emission of transverse momentum k at the jet's edge adds pT k R to its squared mass.
        # The underlying event adds pT R^4 times its density.
        self.mass2_margin_per_pt = (2 * scale + 4) * radius + 10 * radius**4
        self.min_mass2 = selection.mass[0] ** 2
        # A larger radius includes the partons that later shifts of the axis may move into the jet.
        enlarged_radius = radius * (1.1 + 0.01 * scale)
        self._jet_finder = pythia8mc.SlowJet(-1, enlarged_radius, max(self.min_pt, 1.0), 25.0, 2, 2)

    def accepts_event(self, partons: pythia8mc.Event) -> bool:
        """Return whether any jet of `partons` can still pass the selection."""
        jet_finder = self._jet_finder
        jet_finder.analyze(partons)
        jets = [
            jet_finder.p(i)
            for i in range(jet_finder.sizeJet())
            if jet_finder.m(i) ** 2 + jet_finder.pT(i) * self.mass2_margin_per_pt >= self.min_mass2
        ]
        if not jets or not self.min_b_quarks:
            return bool(jets)
        b_quarks = [p for p in partons.particles() if p.idAbs() == 5 and p.isFinal()]
        # A b quark from the proton has a companion, which Vincia and Dire may put in the beam
        # remnant, so each unpaired b quark lowers the required count by one.
        required_count = self.min_b_quarks - abs(sum(quark.id() for quark in b_quarks)) // 5
        return any(
            sum(pythia8mc.RRapPhi(jet, quark.p()) < self.max_b_delta_r for quark in b_quarks)
            >= required_count
            for jet in jets
        )


def build_veto_tests(shower: str, radius: float, selection: Selection) -> list[VetoTest]:
    """Return the veto tests for `selection`, in order of decreasing scale.

    Return an empty list if the selection's minimum pT is too low compared with the margins.
    """
    tests = [VetoTest(scale, radius, selection, 0) for scale in _KINEMATIC_TEST_SCALES]
    if selection.b_hadrons:
        tests.append(
            VetoTest(PYTHIA_MODELS[shower].b_test_scale, radius, selection, selection.b_hadrons)
        )
    return tests if tests[0].min_pt > 5 * tests[0].scale else []


class EarlyVeto(pythia8mc.UserHooks):  # type: ignore[misc]
    """A Pythia hook that applies each veto test when the evolution reaches the test's scale.

    Pythia calls `doVetoPT` at one scale only, which the last test uses. Each other test runs at
    the first emission of the hard process below its scale. The hook draws no random numbers.
    """

    def __init__(self, tests: list[VetoTest], get_current_scale: Callable[[], float]) -> None:
        super().__init__()
        self.is_auditing = False
        """While true, the tests are applied but no event is aborted."""
        self.is_vetoed = False
        """Whether the current event has failed a veto test."""
        self._tests = tests
        self._get_current_scale = get_current_scale
        self._pending_tests: list[VetoTest] = []

    def canVetoProcessLevel(self) -> bool:
        return True

    def canVetoStep(self) -> bool:
        return True

    def canVetoPT(self) -> bool:
        return True

    def numberVetoStep(self) -> int:
        return 30

    def scaleVetoPT(self) -> float:
        return self._tests[-1].scale

    def doVetoProcessLevel(self, process: pythia8mc.Event) -> bool:
        """Reset the state for a new event.

        An event with a visible resonance decay is not tested, because decays are showered last.
        """
        has_visible_decay = any(
            process[i].mother1() > 4 and process[i].idAbs() not in _NEUTRINO_PDG_IDS
            for i in range(7, process.size())
        )
        self._pending_tests = [] if has_visible_decay else list(self._tests)
        self.is_vetoed = False
        return False

    def doVetoStep(
        self, veto_position: int, _isr_count: int, _fsr_count: int, partons: pythia8mc.Event
    ) -> bool:
        if len(self._pending_tests) < 2 or veto_position == _RESONANCE_SHOWER_POSITION:
            return False
        is_below_scale = self._get_current_scale() < self._pending_tests[0].scale
        return is_below_scale and self._apply_test(self._pending_tests.pop(0), partons)

    def doVetoPT(self, veto_position: int, partons: pythia8mc.Event) -> bool:
        if not self._pending_tests or veto_position == _RESONANCE_SHOWER_POSITION:
            return False
        last_test, self._pending_tests = self._pending_tests[-1], []
        return self._apply_test(last_test, partons)

    def _apply_test(self, test: VetoTest, partons: pythia8mc.Event) -> bool:
        self.is_vetoed = self.is_vetoed or not test.accepts_event(partons)
        return self.is_vetoed and not self.is_auditing
