# cozy beside PyFMI, which only conda-forge distributes. From the top of a checkout:
#   micromamba create -y -f env/cozy.yml
name: cozy
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pyfmi>=2.21
  - pip
  - pip:
      - -e ..
