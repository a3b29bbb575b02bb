# Your own tagger, as an ONNX file, on the package's reference jets. See docs/own-taggers.md.

showers:
  pythia: {reference: pythia-default}    # the first is the nominal one
  herwig: {reference: herwig-angular}
  # To generate other jets, use {generator: pythia} and {generator: herwig}, and set
  # jets_per_class, `jets: {radius: 0.8}` and the selection.

models:
  my-tagger:
    kind: onnx
    file: model.onnx

    # Its inputs: exactly one of these three.
    preprocess: preprocess.json            # from weaver or CMS
    # inputs: [mass, tau21]                # an array of observables
    # input_function: "mine:build_inputs"  # from constituents to a dict of arrays
    # variables: {pfcand_puppiw: 1}        # for those of preprocess.json that the study lacks

    # Its score is the signal classes' fraction of the probability of both lists.
    signal: [label_Hbb]
    background: [label_QCD]
    # classes: [qcd, higgs]                # if the files do not name them
    # activation: softmax                  # if the outputs are logits
    # score_thresholds: [0.9, 0.97]        # your own cuts, in place of the working points

working_points: [0.3, 0.5, 0.8]            # signal efficiencies
