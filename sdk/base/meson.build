sdk_sources += files(
  'arena.c', 'attr.c', 'build.c', 'copy.c', 'dtype.c', 'graph.c', 'map.c', 'plugin.c',
  'suggest.c', 'tensor.c', 'type.c', 'walk.c',
)
