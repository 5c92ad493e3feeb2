# The environment of `make setup`, for conda, mamba or micromamba. Run in this folder:
#   conda env create -f environment.yml && conda activate lstm-course
# Conda supplies Python and pip supplies the rest, so the versions are those of constraints.txt.
name: lstm-course
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - -c constraints.txt
      - jupyterlab
      - tensorflow-cpu; platform_machine == 'x86_64' or platform_machine == 'AMD64'
      - tensorflow; platform_machine != 'x86_64' and platform_machine != 'AMD64'
      - pandas
      - numpy
      - scikit-learn
      - matplotlib
      - nbval
      - papermill
      - -e .[dev]
