sources = files(
  'activation.c', 'arithmetic.c', 'convolution.c', 'functions.c', 'gather.c', 'generate.c',
  'join.c', 'logic.c', 'matmul.c', 'norm.c', 'plugin.c', 'pool.c', 'reduce.c', 'reshape.c',
  'scan.c', 'slice.c', 'softmax.c', 'shared/compose.c', 'shared/contents.c', 'shared/fold.c',
  'shared/indices.c', 'shared/lines.c', 'shared/rules.c', 'shared/upgrade.c',
)
