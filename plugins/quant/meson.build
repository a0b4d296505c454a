sources = files(
  'dynamic.c', 'quant.c',
  'product/blocks.c', 'product/bytes.c', 'product/compile.c', 'product/pass.c',
)
