sources = files('bulk.c')
