# conda env create -f environment.yml && conda activate upf-book
# Conda supplies Python and make. The packages come from the same lock file as on every other route.
name: upf-book
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - make
  - pip
  - pip:
      - --requirement requirements.lock
      - --editable .
