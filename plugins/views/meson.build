sources = files('views.c')
