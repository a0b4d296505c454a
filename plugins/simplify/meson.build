sources = files(
  'arithmetic.c', 'fold.c', 'hoist.c', 'merge.c', 'operands.c', 'pieces.c', 'reshape.c', 'simplify.c',
  'bodies.c', 'lists.c', 'stack.c', 'unfold.c', 'weights.c',
)
sources += files('halves.c', 'indices.c', 'layout.c')
