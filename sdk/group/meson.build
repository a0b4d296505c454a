sdk_sources += files('cuts.c', 'explain.c', 'group.c', 'tails.c')
