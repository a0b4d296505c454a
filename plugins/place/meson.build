sources = files('place.c')
