"""The gain of each variance reduction: the factor by which it lowers variance times CPU time.

The variance is that of the logarithm of a tagging efficiency, or of its ratio between showers. It
is the sum over events of the squared influence, which is an event's first-order contribution.
"""

import time

import numpy as np
import pandas as pd
import pythia8mc
from plain import compute_jet_features, select_pythia_jets, start_pythia
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import cross_val_predict
from studies import MODEL, NOMINAL, load_tagger

from showerproof.samples.labels import LABELS
from showerproof.samples.processes.hard_source import HardSource

EVENT_COUNT = 2000
ISR_WEIGHT_LINES = (
    "UncertaintyBands:doVariations = on",
    "UncertaintyBands:List = {isr isr:muRfac=0.25}",
    "UncertaintyBands:muSoftCorr = off",
)


def compute_influences(event, passes, event_count):
    """Return each event's influence on the logarithm of the fraction of jets that pass."""
    return np.bincount(event, (passes - passes.mean()) / passes.sum(), event_count)


def read_hard_variables(study, label, event_count):
    """Return each hard event's pT, and the flavours and kinematics of its outgoing partons."""
    source, rows = HardSource(study.process, label, study.seed, study.selection), []
    for body in source.read_events(range(event_count)).bodies:
        pdg, *_, px, py, pz, _, _, _, _ = np.loadtxt(body.splitlines()[3:]).T
        pt = np.hypot(px, py)
        eta, phi = np.arcsinh(pz / pt), np.arctan2(py, px)
        distances = [np.hypot(eta - eta[i], np.angle(np.exp(1j * (phi - phi[i])))) for i in (0, 1)]
        rows.append(np.concatenate([pt, np.abs(pdg), np.abs(eta), *distances]))
    return np.array(rows)


def evaluate_stored_jets(study, results, label, threshold):
    """Return the gains that follow from the study's jets, on the events that both showers have."""
    origins = results.index.sample_origins
    event_count = int(min(by_class[label].generated_size for by_class in origins.values()))
    influences, leading_influences = [], []
    for shower in study.showers:
        jets = results.get_scores(MODEL, NOMINAL, shower).sort_values("pt", ascending=False)
        jets = jets[(jets["label"] == (label == "signal")) & (jets["hard_event"] < event_count)]
        for part, output in (jets, influences), (jets.drop_duplicates("event"), leading_influences):
            passes = part["score"].to_numpy() >= threshold
            output.append(compute_influences(part["hard_event"].astype(int), passes, event_count))
    paired, variables = np.subtract(*influences), read_hard_variables(study, label, event_count)
    variance = np.sum(paired**2)
    deviations = pd.Series(paired).groupby(pd.qcut(variables[:, 0], 10), observed=True).std()
    regressor = HistGradientBoostingRegressor(max_depth=3, early_stopping=True, random_state=0)
    scaled = paired / paired.std()
    residuals = scaled - cross_val_predict(regressor, variables, scaled)
    return {
        "Both jets of an event": np.sum(np.subtract(*leading_influences) ** 2) / variance,
        "Shared hard events": np.sum(np.square(influences)) / variance,
        "The optimal bias in hard pT": np.mean(deviations**2) / np.mean(deviations) ** 2,
        "A control variate from the hard event": 1 / residuals.var(),
    }


def evaluate_pythia_options(study, label, tagger):
    """Return the gains of hadronising twice, and of weights in place of an ISR sample."""
    pythia = start_pythia(study, "simple", label, "HadronLevel:all = off", *ISR_WEIGHT_LINES)
    weights, copies, shower_seconds, start_time = [], ([], []), 0.0, time.process_time()
    while len(weights) < EVENT_COUNT:
        shower_start_time = time.process_time()
        is_complete = pythia.next()
        shower_seconds += time.process_time() - shower_start_time
        if is_complete:
            weights.append(pythia.infoPython().weight(1))
            partons = pythia8mc.Event(pythia.event)
            for jets_by_event in copies:
                pythia.event = partons
                is_hadronised = pythia.forceHadronLevel(False)
                jets = select_pythia_jets(study, label, pythia.event) if is_hadronised else []
                jets_by_event.append(jets)
    copy_seconds, influences = (time.process_time() - start_time - shower_seconds) / 2, []
    for jets_by_event in copies:
        event = np.repeat(np.arange(EVENT_COUNT), list(map(len, jets_by_event)))
        features = compute_jet_features([jet for jets in jets_by_event for jet in jets])
        influences.append(compute_influences(event, tagger.apply_cut(features), EVENT_COUNT))
    variance = np.sum(np.square(influences)) / 2
    cost_factor = (shower_seconds + 2 * copy_seconds) / (shower_seconds + copy_seconds)
    weighted = influences[0] * (np.array(weights) / np.mean(weights) - 1)
    return {
        "Hadronising twice": variance / np.sum(np.mean(influences, axis=0) ** 2) / cost_factor,
        # A second sample doubles both the cost and the variance.
        "ISR weights, for that comparison alone": 4 * variance / np.sum(weighted**2),
    }


def print_reductions(study, results):
    tagger = load_tagger(results)
    signal, background = (
        evaluate_stored_jets(study, results, label, tagger.threshold)
        | evaluate_pythia_options(study, label, tagger)
        for label in LABELS
    )
    print("| Design | Gain for signal | Gain for background |")
    for name, gain in signal.items():
        print(f"| {name} | {gain:.2f} | {background[name]:.2f} |")
