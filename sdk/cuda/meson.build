# Only the toolkit's headers are needed here: the driver and the libraries are opened at run time.
fs = import('fs')
cuda_include = ''
cuda_prefixes = [get_option('toolkit_prefix')]
if get_option('toolkit_prefix') == ''
  nvcc = find_program('nvcc', required: false)
  cuda_prefixes = nvcc.found() ? [fs.parent(fs.parent(nvcc.full_path()))] : []
  cuda_prefixes += ['/usr/local/cuda', '/opt/cuda']
endif
foreach prefix : get_option('gpu').disabled() or meson.is_cross_build() ? [] : cuda_prefixes
  found = cuda_include == ''
  foreach header : ['cuda.h', 'cublasLt.h', 'nvrtc.h']
    found = found and fs.is_file(prefix / 'include' / header)
  endforeach
  args = '-isystem' + prefix / 'include'
  if found and cc.compute_int('CUDA_VERSION', prefix: '#include <cuda.h>', args: args) >= 12000
    cuda_include = prefix / 'include'
  endif
endforeach

has_cuda = get_option('gpu').require(
  cuda_include != '', error_message: 'no CUDA toolkit of version 12 or later was found',
).allowed()
summary('CUDA toolkit', has_cuda ? fs.parent(cuda_include) : 'none, so no GPU plugins')
if not has_cuda
  subdir_done()
endif

cuda_headers = declare_dependency(compile_args: '-isystem' + cuda_include)
has_cudnn = cc.has_header('cudnn.h', dependencies: cuda_headers)
sdk_cuda = declare_dependency(
  link_with: static_library(
    'plait-sdk-cuda',
    files('compile.c', 'driver.c', 'gpu.c'),
    dependencies: [sdk, cuda_headers],
    pic: true,
  ),
  dependencies: [sdk, cuda_headers, dependency('dl')],
)
