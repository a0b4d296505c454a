sources = files(
  'activation.c', 'arithmetic.c', 'attention.c', 'backward.c', 'batch_norm.c', 'cast.c',
  'channel_norm.c', 'control.c', 'convolution.c', 'delta_rule.c', 'determinant.c', 'dropout.c',
  'einsum.c', 'experts.c', 'flex_attention.c', 'fourier.c', 'functions.c', 'gather.c', 'generate.c',
  'gguf.c', 'grid_sample.c', 'integer_convolution.c', 'integer_matmul.c', 'join.c', 'logic.c',
  'loop.c', 'loop_scan.c', 'loss.c', 'matmul.c', 'ngrams.c', 'norm.c', 'optional.c', 'pack.c',
  'plugin.c', 'pool.c', 'quantise.c', 'ragged.c', 'random.c', 'rearrange.c', 'recurrent.c',
  'reduce.c', 'regex.c', 'reshape.c', 'resize.c', 'roi_align.c', 'roi_pool.c', 'scan.c',
  'scatter.c', 'search.c', 'sequence.c', 'slice.c', 'softmax.c', 'sparse.c', 'spectrogram.c',
  'stateful.c', 'strings.c', 'suppression.c', 'training.c', 'unique.c', 'unwindow.c', 'warp.c',
  'shared/bodies.c', 'shared/broadcast.c', 'shared/cells.c', 'shared/fft.c', 'shared/fold.c',
  'shared/gradients.c', 'shared/indices.c', 'shared/iterate.c', 'shared/lines.c', 'shared/lists.c',
  'shared/normalise.c', 'shared/product.c', 'shared/ranking.c', 'shared/replay.c',
  'shared/resample.c', 'shared/scan_gradient.c', 'shared/scanning.c', 'shared/spelt_out.c',
)

# Only the header is needed here: regex.c opens the library for the first model that has a pattern.
uses = [dependency('libpcre2-8').partial_dependency(compile_args: true), dependency('dl')]
simd_sources = files('shared/delta_floats.c', 'shared/doubles.c')
