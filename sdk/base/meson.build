sdk_sources += files(
  'arena.c', 'attr.c', 'build.c', 'copy.c', 'deep.c', 'dtype.c', 'narrow.c', 'graph.c', 'map.c', 'plugin.c',
  'library.c', 'suggest.c', 'tensor.c', 'type.c', 'walk.c',
)
