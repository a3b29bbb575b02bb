# A tagger whose scores are already in your ntuples, such as NanoAOD. See docs/ntuples.md.

showers:
  pythia:                                  # the first is the nominal one
    signal: pythia/hbb/*.root
    background: pythia/qcd/*.root
    jet_columns: &columns                  # observable: branch
      pt: FatJet_pt
      mass: FatJet_msoftdrop
      xbb: FatJet_particleNetMD_Xbb
      qcd: FatJet_particleNetMD_QCD
      n_constituents: FatJet_nConstituents # further columns are tested as causes of a shift
      weight: genWeight
    # cross_sections: {pythia/qcd/*300to470*.root: 6830, pythia/qcd/*470to600*.root: 552}    # pb
  herwig:
    signal: herwig/hbb/*.root
    background: herwig/qcd/*.root
    jet_columns: *columns

  # The same jets under other weights. The branch's title gives the order of its entries.
  fsr-a: {base: pythia, weight_factor: "PSWeight[1]", source: fsr}
  fsr-b: {base: pythia, weight_factor: "PSWeight[3]", source: fsr}

selection: {pt: [300, 1000], mass: [110, 160]}    # GeV; each event gives its hardest passing jet

models:
  particle-net: {kind: fixed, inputs: [xbb, qcd], signal: [xbb], background: [qcd]}

working_points: [0.3, 0.5, 0.8]            # signal efficiencies
