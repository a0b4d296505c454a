sources = files('infer.c', 'links.c')
