sources = files('nested.c', 'partition.c')
