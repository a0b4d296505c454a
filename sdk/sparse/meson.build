sdk_sources += files('csr.c')
