# One folder for each plugin. Its meson.build sets `sources`, and may set `uses` (dependencies),
# `link_args` and `simd_sources`, which are compiled once for each instruction set.
plugin_names = [
  'attention',
  'bulk',
  'contrib',
  'conv',
  'fuser_cpu',
  'gemm',
  'grad',
  'infer',
  'memory',
  'mkldnn',
  'mpi',
  'onnx',
  'ops',
  'optim',
  'partition',
  'place',
  'qdq',
  'quant',
  'recompute',
  'recurrent',
  'simplify',
  'sparse',
  'views',
]

cuda_plugin_names = [
  'cublas',
  'cuda',
  'fuser_gpu',
]

plugins = []
foreach name : plugin_names + (has_cuda ? cuda_plugin_names : [])
  if name == 'mkldnn' and get_option('kernels_only')
    continue
  endif
  uses = []
  link_args = []
  simd_sources = []
  subdir(name)
  variants = []
  foreach isa, flags : simd_sources.length() > 0 ? simd_flags : {}
    variants += static_library(
      name + '-' + isa, simd_sources,
      include_directories: [abi, root],
      c_args: flags,
      pic: true,
    )
  endforeach
  plugins += shared_library(
    name, sources,
    name_prefix: '',
    dependencies: [sdk, uses],
    link_with: variants,
    link_args: link_args,
    install: true,
    install_dir: home_dir / 'plugins',
  )
endforeach

# All that links to MPI. It lies beside the mpi plugin, which opens it only under mpirun.
open_mpi = dependency('ompi-c', required: get_option('mpi'))
if open_mpi.found()
  plugins += shared_library(
    'mpi.so', 'mpi/transport.c',
    name_prefix: '',
    name_suffix: 'transport',
    include_directories: root,
    dependencies: open_mpi,
    install: true,
    install_dir: home_dir / 'plugins',
  )
endif
