"""Every Python name in the manual of commit 2008b35, at which this script also runs. Never edit it.

python released_interface.py STUDY OUTPUT_DIRECTORY
"""

import json
import sys
from pathlib import Path

import awkward as ak
import numpy as np
import uproot
from coffea import processor
from coffea.nanoevents import BaseSchema

import showerproof.analysis.leading_log as theory
import showerproof.models.catalogue
from showerproof.processors.jets import JetProcessor
from showerproof.run import api
from showerproof.run.awkward_api import events_from_awkward, jets, score

study_file, out = sys.argv[1], Path(sys.argv[2])
study = api.load_study(study_file, ["models=[bdt]"])
executor = api.Executor("iterative", workers=1)
first, second = study.showers

results = api.run(study, out=out, executor=executor, monitor=api.Monitor())
cell = results.matrix["bdt", first, second, "auc"]
assert 0.5 < cell.mean < 1
assert "±" in cell.text(cell.error)
assert results.matrix.trainings("bdt") == [first, second]
verdict = results.verdicts["bdt"]
assert verdict.headline.startswith(verdict.verdict)
assert verdict.reason == api.read_verdicts(out)["bdt"].reason
assert results.report.is_file()

event_file = api.generate(study, out, executor)[first, "signal"][0]
assert api.process(study, out, executor)[first, "signal"][0].suffix == ".parquet"
assert isinstance(api.train(study, out, executor), api.Matrix)
matrix, report = api.report(study, out, executor)
assert (len(matrix), report) == (12, results.report)
assert api.read_status(folder=out).state == "finished"
assert "bdt" in api.describe_run(study, out, executor)
assert "showers:" in api.preset_text("example")
assert api.plot(folder=out, names=["mass"], reference=second)[0].is_file()
tuned = api.tune(study, out, api.Search("bdt", trials=1, share=0.4, shower=first), executor)
assert tuned.best in tuned.trials
assert "tuned_on: 0.4" in tuned.settings

selection = ["selection.mass=[30, 200]", "selection.b_hadrons=0"]
jet_count = list(api.write_jets([event_file], "jets.parquet", selection).values())[-1]["events"]
api.write_scores(folder=out, files=[event_file], output="scores.parquet")
assert len(ak.from_parquet("scores.parquet")[f"score_bdt_{first}"]) == jet_count > 50

branches = uproot.open({event_file: "Events"}).arrays()
particles, b_hadrons = (
    ak.zip({key: branches[f"{name}_{key}"] for key in ("px", "py", "pz", "mass", "pdg")})
    for name in ("Particle", "BHadron")
)
events = events_from_awkward(particles, b_hadrons)
assert len(jets(events, selection)) == len(score(out, events)) == jet_count

runner = processor.Runner(processor.IterativeExecutor(status=False), schema=BaseSchema)
fileset = {"higgs": {"files": {str(event_file): "Events"}}}
output = runner(fileset, JetProcessor(study.measurement))["higgs"]
assert sum(map(len, output["tables"].values())) == jet_count
assert output["histograms"]["mass"].sum().value == output["cut_flow"]["events"]["sum_w"]

fit = out / json.loads((out / "taggers.json").read_text())["entries"][0]["folds"][0]
assert 0 < showerproof.models.catalogue.load(fit).score(np.ones((1, 6)))[0] < 1

leading_log = theory.LeadingLog(alpha_s=0.09, beta=1.0, primary=True)
values = leading_log.sample(colour=theory.C_F, n=2, jets=10, random=np.random.default_rng(0))
assert np.isfinite(leading_log.log_likelihood_ratio(values)).all()
assert np.isfinite(leading_log.log_density(leading_log.nodes(theory.C_A, 2, 4), theory.C_A)).all()
assert 0 < leading_log.cumulative(np.array([0.1]), theory.C_F, 2)[0] < 1
assert leading_log.best_roc(2, 100, np.random.default_rng(0)).signal[-1] == 1
assert leading_log.log2_minimum(2)[0][-1] == -leading_log.k * (theory.C_A - theory.C_F)
assert theory.primary_gluon_efficiency(np.array([0.5]), 1)[0] < 0.5 < theory.primary_auc(1)
sys.stdout.write("every released name works\n")
