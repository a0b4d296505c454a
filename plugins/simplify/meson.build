sources = files(
  'arithmetic.c', 'fold.c', 'hoist.c', 'merge.c', 'operands.c', 'pieces.c', 'reshape.c', 'simplify.c',
  'unfold.c', 'weights.c',
)
