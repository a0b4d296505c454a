sources = files(
  'activation.c', 'arithmetic.c', 'attention.c', 'backward.c', 'channel_norm.c', 'control.c',
  'convolution.c', 'detection.c', 'dropout.c', 'einsum.c', 'fourier.c', 'functions.c', 'gather.c',
  'generate.c', 'grid_sample.c', 'join.c', 'logic.c', 'loss.c', 'matmul.c', 'norm.c', 'plugin.c',
  'pool.c', 'random.c', 'rearrange.c', 'reduce.c', 'reshape.c', 'resize.c', 'scan.c', 'scatter.c',
  'search.c', 'slice.c', 'softmax.c', 'sparse.c', 'spectrogram.c', 'shared/fft.c', 'shared/fold.c',
  'shared/gradients.c', 'shared/indices.c', 'shared/lines.c', 'shared/normalise.c',
  'shared/resample.c', 'shared/windows.c',
  'integer_matmul.c', 'quantise.c',
)
sources += files(
  'loop.c', 'loop_scan.c', 'optional.c', 'recurrent.c', 'sequence.c', 'shared/bodies.c',
  'shared/iterate.c', 'shared/lists.c',
)
sources += files('cast.c', 'ngrams.c', 'regex.c', 'strings.c', 'shared/spelt_out.c')

# Only the header is needed here: regex.c opens the library for the first model that has a pattern.
uses = [dependency('libpcre2-8').partial_dependency(compile_args: true), dependency('dl')]
