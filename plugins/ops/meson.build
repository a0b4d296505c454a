sources = files(
  'activation.c', 'arithmetic.c', 'attention.c', 'backward.c', 'channel_norm.c', 'control.c',
  'convolution.c', 'delta_rule.c', 'detection.c', 'determinant.c', 'dropout.c', 'einsum.c',
  'experts.c', 'flex_attention.c', 'fourier.c', 'functions.c', 'gather.c', 'generate.c',
  'grid_sample.c', 'integer_convolution.c',
  'gguf.c', 'integer_matmul.c', 'join.c', 'logic.c', 'loss.c', 'matmul.c', 'norm.c',
  'pack.c', 'plugin.c', 'pool.c', 'quantise.c', 'ragged.c', 'random.c', 'rearrange.c', 'reduce.c',
  'reshape.c', 'resize.c', 'roi_pool.c', 'scan.c', 'scatter.c', 'search.c', 'slice.c', 'softmax.c',
  'sparse.c', 'spectrogram.c', 'stateful.c', 'training.c', 'unique.c', 'unwindow.c', 'warp.c',
  'shared/fft.c', 'shared/fold.c', 'shared/gradients.c', 'shared/indices.c', 'shared/lines.c',
  'shared/normalise.c', 'shared/resample.c', 'shared/windows.c',
)
sources += files(
  'loop.c', 'loop_scan.c', 'optional.c', 'recurrent.c', 'sequence.c', 'shared/bodies.c',
  'shared/cells.c', 'shared/iterate.c', 'shared/lists.c', 'shared/replay.c',
  'shared/scan_gradient.c', 'shared/scanning.c',
)
sources += files('shared/broadcast.c', 'shared/ranking.c')
sources += files('cast.c', 'ngrams.c', 'regex.c', 'strings.c', 'shared/spelt_out.c')

# Only the header is needed here: regex.c opens the library for the first model that has a pattern.
uses = [dependency('libpcre2-8').partial_dependency(compile_args: true), dependency('dl')]
simd_sources = files('shared/delta_floats.c', 'shared/doubles.c')
