# The study that generated the ROOT files in this directory: see docs/reproduction.md.
# Each file's `provenance` repeats its settings, with the generators' versions and the cut flow.

seed: 1

showers:
  herwig-angular: {generator: herwig}
  pythia-default: {generator: pythia, shower: simple}
  pythia-vincia: {generator: pythia, shower: vincia}
  pythia-vincia-global: {generator: pythia, shower: vincia-global}
  pythia-dire: {generator: pythia, shower: dire}

process: {energy: 14000, pt: [250, 500]}
generation: {audit: 0}    # at this size an audit sets no useful limit, and it changes no jet
jets_per_class: 1500
jets: {radius: 1.0}
selection: {pt: [300, 500], mass: [110, 160], b_hadrons: 2}
