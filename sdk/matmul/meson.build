sdk_sources += files('matmul.c')
sdk_simd_sources += files('kernels.c')
