sdk_sources += files('intmul.c')
sdk_simd_sources += files('levels.c', 'multiply.c', 'pack.c')
