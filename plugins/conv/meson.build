sources = files(
  'chain.c', 'conv.c', 'cut.c', 'operator.c', 'pass.c', 'plan.c', 'tail.c', 'task.c', 'weights.c',
)
simd_sources = files(
  'simd/dense.c', 'simd/depthwise.c', 'simd/fold.c', 'simd/layout.c', 'simd/winograd.c',
)
