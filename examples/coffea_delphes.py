"""A coffea analysis of a Delphes file, with a trained study's taggers in your own Runner.

python examples/coffea_delphes.py delphes.root results/example
"""

import sys

from coffea import processor
from coffea.nanoevents import BaseSchema

from showerproof.processors.jets import JetProcessor, join_tables
from showerproof.run import api

delphes_file, study_directory = sys.argv[1:]
jet_processor = JetProcessor({"selection": {"b_hadrons": 0}}, api.load_taggers(study_directory))
runner = processor.Runner(processor.IterativeExecutor(), schema=BaseSchema, chunksize=2000)
output = runner({"delphes": [delphes_file]}, jet_processor, treename="Delphes")["delphes"]

jets = join_tables(output).to_pandas()
print(f"{len(jets)} jets, with a mean mass of {jets.mass.mean():.1f} GeV")
for column in jets.filter(like="score_"):
    efficiency = jets.weight[jets[column] > 0.5].sum() / jets.weight.sum()
    print(f"{column} > 0.5 keeps {efficiency:.0%} of them")
