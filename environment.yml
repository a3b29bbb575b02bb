# showerproof with Herwig and Sherpa. From the top of the repository:
#   micromamba create -f environment.yml    (or: conda env create -f environment.yml)
# For a detector, also create environment-delphes.yml.
name: showerproof
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - herwig>=7.3
  - sherpa>=2.2.16,<3
  - pip
  - pip:
      - .
