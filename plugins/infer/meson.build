sources = files('infer.c')
