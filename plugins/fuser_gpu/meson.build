sources = files(
  'emit.c', 'fused.c', 'launch.c', 'map.c', 'mask.c', 'moves.c', 'plugin.c', 'sum_to.c',
)
uses = [sdk_cuda]
