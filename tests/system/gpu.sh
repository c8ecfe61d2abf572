#!/bin/bash
# The real OpenCL kernels, on PoCL's CPU devices.
source tests/system/common.sh
need_debian pocl-opencl-icd ocl-icd-libopencl1
cargo_test client gpu::
