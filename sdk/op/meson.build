sdk_sources += files(
  'compose.c', 'contents.c', 'evaluate.c', 'expr.c', 'gradient.c', 'heads.c', 'margins.c',
  'nested.c', 'plain.c', 'prims.c', 'recurrent.c', 'rules.c', 'shape.c', 'splice.c', 'tasks.c',
  'upgrade.c', 'wide.c', 'window.c',
)
