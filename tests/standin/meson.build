# Stand-ins for NVIDIA's libraries, under their names. LD_LIBRARY_PATH alone selects them.
standin_options = {
  'c_args': '-fvisibility=default',
  'include_directories': [abi, root],
}
# A switch of stacks would mislead the sanitizers, and changes more registers than gcc can see.
standin_grid = static_library(
  'standin-grid', 'kernels/grid.c',
  c_args: cc.get_supported_arguments('-fno-sanitize=all', '-fno-ipa-ra'),
  dependencies: [sdk, cuda_headers],
  pic: true,
)
standin_driver = shared_library(
  'cuda', 'driver.c', 'kernels/image.c', 'launch.c', 'memory.c', 'streams.c',
  soversion: '1',
  dependencies: [cuda_headers, sdk, dependency('dl')],
  link_with: standin_grid,
  kwargs: standin_options,
)
cuda_version = cc.get_define('CUDA_VERSION', prefix: '#include <cuda.h>', dependencies: cuda_headers)
standin_nvrtc = shared_library(
  'nvrtc', 'kernels/nvrtc.c',
  soversion: cuda_version.substring(0, 2),
  dependencies: cuda_headers,
  kwargs: standin_options,
)
standins = [standin_driver, standin_nvrtc]

# Each library's sources, and the macro that gives its version.
libraries = {'cublasLt': [files('cublaslt.c'), 'CUBLAS_VER_MAJOR']}
if has_cudnn
  sources = files('cudnn/convolution.c', 'cudnn/descriptors.c', 'cudnn/pool.c')
  libraries += {'cudnn': [sources, 'CUDNN_MAJOR']}
endif
foreach name, library : libraries
  prefix = '#include <@0@.h>'.format(name)
  standins += shared_library(
    name, library[0],
    soversion: cc.get_define(library[1], prefix: prefix, dependencies: cuda_headers),
    dependencies: [cuda_headers, sdk],
    link_with: standin_driver,
    kwargs: standin_options,
  )
endforeach

standin_env = test_env + {
  'LD_LIBRARY_PATH': meson.current_build_dir(),
  'STANDIN_SOURCES': meson.current_build_dir() / 'sources',
  'STANDIN_CACHE': meson.current_build_dir() / 'cache',
}
