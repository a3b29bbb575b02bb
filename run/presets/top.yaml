# How far a top tagger moves between Pythia's showers and under a change of the final-state
# radiation. It needs no other program. Every key is described in docs/study-file.md.

seed: 1

# The name sets the jets: R = 0.8, pT of 500 to 1000 GeV, |y| below 2, and top jets that contain the
# decay. The narrow range of hard pT saves most of the time. Remove it to include the jets that
# initial-state radiation boosts from below.
process: {name: top-qcd, pt: [450, 1100]}
selection: {jets_per_event: 2}
jets_per_class: 1200

showers:
  pythia: {generator: pythia}
  vincia: {generator: pythia, shower: vincia, source: shower, train: false}
  # The coupling of final-state radiation at half its scale.
  more-fsr: {generator: pythia, settings: ["TimeShower:alphaSvalue = 0.154"], source: fsr, train: false}
  # herwig: {generator: herwig, train: false}    # `showerproof doctor` checks whether it is installed

# Trees on the groomed and plain mass, tau32, tau21, C2 and the charged multiplicity.
models:
  bdt: {}
  # mine: {kind: onnx, ...}    # see `showerproof init onnx`

folds: 3
verdict: {repeats: 1}
