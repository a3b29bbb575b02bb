# A top tagger's generator uncertainty by source. Each source comes from pairs of samples that differ
# in one thing. It needs Herwig and Sherpa: see `showerproof doctor`, and docs/generators.md.

seed: 1

# The narrow range of hard pT saves most of the time. Remove it to include the jets that
# initial-state radiation boosts from below.
process: {name: top-qcd, pt: [450, 1100]}
selection: {jets_per_event: 2}
jets_per_class: 3000
# detector: cms    # or atlas, or the path of a Delphes card

showers:
  pythia: {generator: pythia}
  vincia: {generator: pythia, shower: vincia-global, source: shower, train: false}
  # Whole generators differ in every source at once, so they are cross-checks and enter no total.
  angular: {generator: herwig, source: null, train: false}
  sherpa: {generator: sherpa, source: null, train: false}
  dipole: {generator: herwig, shower: dipole, source: shower, baseline: angular, train: false}
  string: {generator: herwig, hadronisation: string, source: hadronisation, baseline: angular, train: false}
  fsr-up: {generator: pythia, variation: fsr-up, source: fsr, train: false}
  fsr-down: {generator: pythia, variation: fsr-down, source: fsr, train: false}
  isr-up: {generator: pythia, variation: isr-up, source: isr, train: false}
  isr-down: {generator: pythia, variation: isr-down, source: isr, train: false}
  ue-up: {generator: pythia, variation: ue-up, source: underlying event, train: false}
  ue-down: {generator: pythia, variation: ue-down, source: underlying event, train: false}

models:
  bdt: {}
  # mine: {kind: onnx, ...}    # see `showerproof init onnx`

folds: 3
verdict: {repeats: 1}
