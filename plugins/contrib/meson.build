sources = files(
  'attend.c',
  'attention.c',
  'byte_weights.c',
  'cache.c',
  'fused.c',
  'gelu.c',
  'group_query.c',
  'norm.c',
  'pieces.c',
  'plugin.c',
  'promoted.c',
  'qlinear.c',
)
