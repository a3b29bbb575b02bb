# Delphes, which showerproof finds if this environment is beside its own:
#   micromamba create -f environment-delphes.yml
# It is separate because builds of its ROOT and of Herwig need different releases of GSL.
name: showerproof-delphes
channels:
  - conda-forge
  - nodefaults
dependencies:
  - delphes>=3.5
