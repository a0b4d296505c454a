sources = files('moves.c', 'products.c', 'qdq.c')
