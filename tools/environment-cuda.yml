# What CUDA adds to environment.yml. The driver is the machine's own.
channels: [conda-forge]
dependencies:
  - cuda-version=13.0
  - cuda-nvcc
  - cuda-nvtx-dev
  - libcublas-dev
  - cudnn
  - nccl
