sdk_sources += files(
  'block.c', 'calls.c', 'emit.c', 'epilogue.c', 'idioms.c', 'lower.c', 'program.c', 'routines.c',
  'sweep.c',
)
sdk_simd_sources += files('floats.c')
