sdk_sources += files('disk.c')
