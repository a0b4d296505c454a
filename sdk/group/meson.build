sdk_sources += files('cuts.c', 'group.c')
