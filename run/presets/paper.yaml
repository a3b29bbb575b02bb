# Cheung, Chung, Hsu and Nachman, "Exploring the Universality of Hadronic Jet Classification",
# at its full size and with its published settings. This study needs a cluster: see
# docs/clusters.md. Every key is described in docs/study-file.md.

seed: 1

showers:
  pythia-default: {generator: pythia, shower: simple}
  pythia-vincia: {generator: pythia, shower: vincia-global}    # the Vincia of Pythia 8.303
  pythia-dire: {generator: pythia, shower: dire}
  herwig-angular: {generator: herwig}

process:
  energy: 14000    # GeV
  # The authors' range of hard pT. Without this line the range is derived from the selection, and
  # includes softer events whose jets gain pT from initial-state radiation (docs/physics.md).
  pt: [250, 500]

jets_per_class: 154000

jets: {radius: 1.0}

selection:
  pt: [300, 500]     # GeV
  mass: [110, 160]   # GeV
  b_hadrons: 2       # ghost-associated

# `models: [bdt, dnn, cnn]` gives the same architectures with much faster training.
models:
  bdt:
    algorithm: exact
    trees: 1400
    depth: 5
    learning_rate: 0.02
    min_split: 0.05
    min_leaf: 0.01
    patience: null
  dnn:
    layers: [224, 928, 288, 1024]
    optimiser: adam
    learning_rate: 6.5428e-5
    decay: 1
    batch_size: 64
    min_gain: 0
    epochs: 200
    patience: 20
    averaging: false
    precision: float32
  cnn:
    filters: [96, 32]
    layers: [350, 400]
    optimiser: adadelta
    learning_rate: 6.0216e-3
    decay: 1
    batch_size: 512
    epochs: 200
    patience: 20
    averaging: false
    precision: float32

folds: 50
compare_with_paper: true
