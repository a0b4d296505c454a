sources = files('recurrent.c', 'run.c', 'weights.c')
simd_sources = files('gates.c')
