sdk_sources += files(
  'arena.c', 'attr.c', 'build.c', 'clock.c', 'copy.c', 'deep.c', 'dtype.c', 'graph.c', 'library.c',
  'map.c', 'narrow.c', 'plugin.c', 'suggest.c', 'tensor.c', 'type.c', 'walk.c',
)
