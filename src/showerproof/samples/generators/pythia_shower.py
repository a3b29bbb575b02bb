"""Showering of hard events with Pythia's simple, Vincia and Dire showers."""

import weakref
from collections.abc import Callable, Iterator, Sequence

import pythia8mc

from showerproof.hashing import derive_seed, hash_to_uniform
from showerproof.samples.generators.base import ShowerRun
from showerproof.samples.generators.early_veto import EarlyVeto, build_veto_tests
from showerproof.samples.generators.pythia_card import check_settings_in_effect
from showerproof.samples.generators.pythia_record import extract_particles
from showerproof.samples.hard_events import HardEvents
from showerproof.samples.pythia_setup import initialise_pythia, reseed_pythia
from showerproof.samples.records import Record

__all__ = ["shower_with_pythia"]


def shower_with_pythia(
    configure: Callable[[], pythia8mc.Pythia],
    hard_events: HardEvents,
    model: str,
    user_settings: Sequence[str],
    run: ShowerRun,
) -> Iterator[Record | None]:
    """Shower and hadronise `hard_events`, and record vetoed and audited events in `run`.

    Each event has its own seed, so an event that passes the early veto is identical to the event
    generated without the veto.
    """
    lhe_path = run.scratch_directory / "hard.lhe"
    hard_events.write_lhe(lhe_path, '<event number="{number}">\n{body}</event>\n')
    pythia = configure()
    pythia.settings.word("Beams:LHEF", str(lhe_path))
    early_veto = _attach_early_veto(pythia, model, run)
    initialise_pythia(pythia)
    check_settings_in_effect(pythia, user_settings, hard_events.find_decayed_ids())

    stream_seed = derive_seed(*run.seed_parts)
    is_audited = (
        hash_to_uniform(hard_events.event_indices, run.study_seed, "audit") < run.generation.audit
    )
    index = 0
    while index < len(hard_events):
        reseed_pythia(pythia, stream_seed, hard_events.start_index + index)
        if early_veto:
            early_veto.is_auditing = bool(is_audited[index])
        is_complete = pythia.next()
        info = pythia.infoPython()
        if info.atEndOfFile():
            return
        # Pythia may skip a hard event that it cannot use, so read the number of the current one.
        event_number = max(int(info.getEventAttribute("number", True) or 0), index + 1)
        event_index, hard_event_id, weight = hard_events.get_scalars(event_number - 1)
        index = event_number
        if early_veto and early_veto.is_vetoed:
            run.veto_record.vetoed.add(event_index)
        if early_veto and early_veto.is_auditing:
            run.veto_record.audited.add(event_index)
        if is_complete:
            particles, truth = extract_particles(pythia.event, run)
            yield Record(event_index, hard_event_id, weight * info.weight(), particles, truth)
        else:
            yield None


def _attach_early_veto(pythia: pythia8mc.Pythia, model: str, run: ShowerRun) -> EarlyVeto | None:
    tests = build_veto_tests(model, run.jets.radius, run.selection)
    if not (run.generation.shortcut and tests):
        return None
    pythia_proxy = weakref.proxy(pythia)  # a reference cycle through C++ would never be collected
    early_veto = EarlyVeto(tests, lambda: pythia_proxy.infoPython().pTnow())
    pythia.setUserHooksPtr(early_veto)
    return early_veto
