sources = files('clip.c', 'optim.c', 'rows.c', 'steps.c')
simd_sources = files('simd.c')
