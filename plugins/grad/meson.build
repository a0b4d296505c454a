sources = files('expression.c', 'grad.c', 'groups.c', 'sums.c')
