sdk_sources += files(
  'block.c', 'calls.c', 'epilogue.c', 'idioms.c', 'lower.c', 'program.c', 'routines.c',
)
sdk_simd_sources += files('floats.c')
