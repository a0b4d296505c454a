# Each folder adds its sources. A plugin links only the objects that it uses.
sdk_sources = []
sdk_simd_sources = []  # compiled once for each instruction set: see simd/isa.h

subdir('base')
subdir('op')
subdir('simd')
subdir('loop')
subdir('matmul')
subdir('intmul')
subdir('group')
subdir('provider')
subdir('sparse')
subdir('fuse')
subdir('cache')

xxhash = dependency('libxxhash').partial_dependency(compile_args: true)
sdk_variants = []
foreach isa, flags : simd_flags
  sdk_variants += static_library(
    'plait-sdk-' + isa, sdk_simd_sources,
    include_directories: [abi, root],
    c_args: flags,
    pic: true,
  )
endforeach
sdk_library = static_library(
  'plait-sdk', sdk_sources,
  include_directories: [abi, root],
  dependencies: [libm, xxhash],
  link_whole: sdk_variants,
  pic: true,
  install: true,
  install_dir: lib_dir,
)
sdk = declare_dependency(
  link_with: sdk_library,
  include_directories: [abi, root],
  dependencies: [libm, threads],
)

subdir('cuda')
