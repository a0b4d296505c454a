sources = files('memory.c', 'place.c')
