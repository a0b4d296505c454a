sources = files(
  'chain.c', 'conv.c', 'cut.c', 'filter.c', 'norm.c', 'operator.c', 'pass.c', 'plan.c', 'tail.c',
  'task.c', 'weights.c',
)
simd_sources = files(
  'simd/copy.c', 'simd/dense.c', 'simd/depthwise.c', 'simd/filter.c', 'simd/fold.c',
  'simd/lanewise.c', 'simd/line.c', 'simd/norm.c', 'simd/operands.c', 'simd/pack.c',
  'simd/phases.c', 'simd/spread.c', 'simd/winograd.c',
)
