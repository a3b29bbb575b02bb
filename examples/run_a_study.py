"""Run a study from Python, and read its results.

python examples/run_a_study.py example results/example
"""

import sys

from showerproof.run import api

study_name, output_directory = sys.argv[1:]
study = api.load_study(study_name)
results = api.run(study, output_directory)

test = next(iter(study.showers))
for model, verdict in results.verdicts.items():
    print(f"{model}: {verdict.headline}. {verdict.reason}")
    for train in results.matrix.trainings(model):
        cell = results.matrix[model, train, test, "auc"]
        jets = results.get_scores(model, train, test)
        print(f"  trained on {train}, its AUC on {test} is {cell.text(cell.error)}")
        print(f"    and the median signal score is {jets.score[jets.label == 1].median():.2f}")
print(f"The report is {results.report}")
