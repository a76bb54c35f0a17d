# conda env create -f environment.yml && conda activate kgpath
name: kgpath
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pytorch>=2.8
  - pytorch_geometric>=2.7
  - pytorch_scatter
  - numpy>=2.0
  - numba>=0.61
  - pandas>=2.2
  - pyarrow>=17
  - scikit-learn>=1.5
  - scipy>=1.13
  - pytest
  - pip
  - pip:
      - chardet>=7.8
      - duckdb>=2.0
      - pykeen>=1.11.1,<1.12
      - -e .[dev]
