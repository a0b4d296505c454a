sdk_sources += files('halves.c', 'matmul.c', 'stack.c')
sdk_simd_sources += files('half_kernels.c', 'kernels.c')
