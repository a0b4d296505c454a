# One folder for each plugin. Its meson.build sets `sources`, and may set `uses` (dependencies),
# `link_args` and `simd_sources`, which are compiled once for each instruction set. It may add to
# `companions`: libraries that lie beside the plugin, which opens them only when it needs them.
plugin_names = [
  'attention',
  'bulk',
  'contrib',
  'conv',
  'fuser_cpu',
  'gemm',
  'grad',
  'image',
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

companions = []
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

foreach companion : companions
  plugins += shared_library(
    companion['name'], companion['sources'],
    name_prefix: '',
    name_suffix: companion['suffix'],
    include_directories: root,
    dependencies: companion['uses'],
    install: true,
    install_dir: home_dir / 'plugins',
  )
endforeach
