sources = files('lower_csr.c', 'lower_rows.c', 'product.c', 'rows.c', 'sparse.c')
simd_sources = files('simd.c')
