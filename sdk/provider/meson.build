sdk_sources += files('kinds.c', 'nodes.c')
