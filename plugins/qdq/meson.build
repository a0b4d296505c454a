sources = files('choices.c', 'convolutions.c', 'moves.c', 'products.c', 'qdq.c', 'weights.c')
