sources = files('captures.c', 'expression.c', 'grad.c', 'groups.c', 'sums.c')
