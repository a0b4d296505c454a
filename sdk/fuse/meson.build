sdk_sources += files('body.c', 'choose.c', 'layout.c', 'roles.c')
