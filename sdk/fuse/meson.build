sdk_sources += files('body.c', 'choose.c', 'expand.c', 'layout.c', 'roles.c')
