sources = files(
  'attend.c', 'attention.c', 'backward.c', 'compile.c', 'heads.c', 'match.c', 'prepare.c', 'run.c',
)
simd_sources = files('softmax.c')
