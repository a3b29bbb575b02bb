# Quark against gluon jets with primary and standard N-subjettiness, after Kasieczka, Marzani,
# Soyez and Stagnitto, arXiv:2007.04319. The radius, pT, beta and n are showerproof's own choices.
# See docs/quark-gluon.md. Every key is described in docs/study-file.md.

seed: 1

showers:
  pythia-default: {generator: pythia, shower: simple}
  pythia-vincia: {generator: pythia, shower: vincia}
  pythia-dire: {generator: pythia, shower: dire}
  herwig-angular: {generator: herwig}

# Z to neutrinos with a quark (signal) or a gluon (background).
# Without `pt`, the range of hard pT is derived from the selection. It then includes softer events
# whose jets gain pT from initial-state radiation, and needs five times as many hard events.
process: {name: quark-gluon, pt: [450, 1100]}

jets_per_class: 3000

jets: {radius: 0.4}

selection:
  pt: [500, 1000]    # GeV
  mass: null
  b_hadrons: 0
  max_rapidity: 2.5
  leading_only: true

# A neuron with one input is a cut on it. `leading_log` adds a row trained on leading-log jets.
models:
  primary cut: {kind: perceptron, inputs: [primary5_b1], form: log}
  primary neuron log2: {kind: perceptron, inputs: [primary1..5_b1], form: log2, leading_log: 0.09}
  primary neuron log: {kind: perceptron, inputs: [primary1..5_b1], form: log}
  primary neuron linear: {kind: perceptron, inputs: [primary1..5_b1], form: linear}
  primary neuron ratio: {kind: perceptron, inputs: [primary1..5_b1], form: ratio}
  primary net log2: &net
    kind: dnn
    layers: [64, 64, 64]
    batch_size: 512
    learning_rate: 0.003
    min_gain: 0
    inputs: [primary1..5_b1]
    form: log2
  primary net log: {<<: *net, inputs: [primary1..5_b1], form: log}
  primary net linear: {<<: *net, inputs: [primary1..5_b1], form: linear}
  primary net ratio: {<<: *net, inputs: [primary1..5_b1], form: ratio}
  standard cut: {kind: perceptron, inputs: [tau5_b1], form: log}
  standard neuron log2: {kind: perceptron, inputs: [tau1..5_b1], form: log2, leading_log: 0.09}
  standard neuron log: {kind: perceptron, inputs: [tau1..5_b1], form: log}
  standard neuron linear: {kind: perceptron, inputs: [tau1..5_b1], form: linear}
  standard neuron ratio: {kind: perceptron, inputs: [tau1..5_b1], form: ratio}
  standard net log2: {<<: *net, inputs: [tau1..5_b1], form: log2}
  standard net log: {<<: *net, inputs: [tau1..5_b1], form: log}
  standard net linear: {<<: *net, inputs: [tau1..5_b1], form: linear}
  standard net ratio: {<<: *net, inputs: [tau1..5_b1], form: ratio}

folds: 5
