sdk_sources += files('matmul.c', 'stack.c')
sdk_simd_sources += files('kernels.c')
