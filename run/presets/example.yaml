# The paper's four-shower matrix in minutes, on the package's reference sample: about 1,500 Higgs
# and 1,500 QCD jets from each shower. See docs/reproduction.md, and docs/study-file.md for every key.

seed: 1

# Each shower is a row and a column of the matrix.
showers:
  pythia-default: {reference: pythia-default}
  pythia-vincia: {reference: pythia-vincia-global}    # the Vincia of the paper's Pythia 8.303
  pythia-dire: {reference: pythia-dire}
  herwig-angular: {reference: herwig-angular}
  # more-fsr: {generator: pythia, settings: ["TimeShower:alphaSvalue = 0.15"]}

# Any generated shower that you add uses the same hard events and size as the reference sample.
process: {pt: [250, 500]}
jets_per_class: 1500

# The paper's selection. It can only be tightened: the reference sample has only jets that pass it.
jets: {radius: 1.0}
selection:
  pt: [300, 500]     # GeV
  mass: [110, 160]   # GeV
  b_hadrons: 2       # ghost-associated

models:
  bdt: {}
  dnn: {}
  # On so few jets, this narrow network has the AUC of the paper's, in a quarter of the time.
  cnn: {filters: [16, 16], layers: [64, 64], patience: 3}

folds: 5
verdict: {repeats: 1}
compare_with_paper: true
