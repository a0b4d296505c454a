sources = files('cublas.c', 'lt.c', 'pass.c', 'product.c')
uses = [sdk_cuda]
if has_cudnn
  sources += files('convolution.c', 'dnn.c', 'pool.c')
  uses += declare_dependency(compile_args: '-DPLAIT_HAS_CUDNN')
endif
