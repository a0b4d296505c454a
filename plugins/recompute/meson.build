sources = files('recompute.c')
