# A small study that takes five minutes on two cores: Pythia's three showers, and 80 jets of each class.
# It is too small for any conclusion. Every key is described in docs/study-file.md.

seed: 1

# Each shower is a row and a column of the matrix.
showers:
  pythia-default: {generator: pythia, shower: simple}
  pythia-vincia: {generator: pythia, shower: vincia-global}
  pythia-dire: {generator: pythia, shower: dire}
  # herwig-angular: {generator: herwig}    # `showerproof doctor` checks whether it is installed

# The target number of selected Higgs jets, and of selected QCD jets, in each shower.
jets_per_class: 80

jets: {radius: 1.0}

selection:
  pt: [300, 500]     # GeV
  mass: [110, 160]   # GeV
  b_hadrons: 0       # the paper requires 2, which fewer than 1% of QCD events have
  # With fewer than 2, signal jets must contain the decay of the Higgs boson (truth_match: contained).

models:
  bdt: {}
  dnn: {}
  cnn: {filters: [16, 16], layers: [64, 64]}    # narrower than the paper's, which is the default

folds: 3
verdict: {repeats: 1}
