sdk_sources += files('evaluate.c', 'expr.c', 'gradient.c', 'margins.c', 'nested.c', 'plain.c', 'prims.c', 'shape.c', 'splice.c', 'wide.c', 'window.c')
sdk_sources += files('compose.c', 'contents.c', 'heads.c', 'rules.c', 'upgrade.c')
sdk_sources += files('recurrent.c')
