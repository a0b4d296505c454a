# Each folder adds its sources. A plugin links only the objects that it uses.
sdk_sources = []

subdir('base')

xxhash = dependency('libxxhash').partial_dependency(compile_args: true)
sdk_library = static_library(
  'plait-sdk', sdk_sources,
  include_directories: [abi, root],
  dependencies: [libm, xxhash],
  pic: true,
)
sdk = declare_dependency(
  link_with: sdk_library,
  include_directories: [abi, root],
  dependencies: [libm, threads],
)
