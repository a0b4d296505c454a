sources = files(
  'dynamic.c', 'quant.c',
  'image/convolution.c', 'image/cut.c', 'image/forms.c', 'image/layer.c', 'image/map.c',
  'image/pass.c', 'image/pool.c', 'image/steps.c', 'image/tables.c', 'image/weights.c',
  'product/blocks.c', 'product/bytes.c', 'product/compile.c', 'product/low_bits.c',
  'product/pass.c',
)
simd_sources = files(
  'image/simd/bytes.c', 'image/simd/dense.c', 'image/simd/depthwise.c', 'image/simd/staging.c',
  'image/simd/winograd.c', 'product/simd/low_bits.c',
)
