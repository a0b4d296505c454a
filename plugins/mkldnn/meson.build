sources = files(
  'binding.c', 'cache.c', 'chain.c', 'compile.c', 'convolution.c', 'library.c', 'mkldnn.c',
  'normalization.c', 'operator.c', 'pairs.c', 'pooling.c', 'problem.c', 'product.c', 'run.c',
  'softmax.c', 'weights.c',
)

# Only the headers are needed here. The plugin opens the library itself: see library.h.
onednn = get_option('onednn_prefix')
onednn_args = []
if onednn != ''
  onednn_args = ['-isystem' + onednn / 'include', '-DDNN_FOLDER="@0@/lib/"'.format(onednn)]
endif
cc.has_header('dnnl.h', args: onednn_args, required: true)
uses = [declare_dependency(compile_args: onednn_args), dependency('dl')]
