sources = files('compile.c', 'gemm.c', 'pass.c', 'prepare.c', 'product.c', 'run.c', 'weights.c', 'widen.c')
