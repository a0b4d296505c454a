sources = files(
  'gelu.c',
  'plugin.c',
)
