sources = files('attention.c', 'compile.c', 'match.c', 'prepare.c', 'run.c')
simd_sources = files('softmax.c')
