tools_need = [sdk, libplait, dependency('jansson'), dependency('libzip'), dependency('openmp')]

tools_libraries = [
  static_library(
    'plait-tools',
    'feeds.c', 'json.c', 'npy.c', 'peak.c', 'plan.c', 'profile.c', 'results.c', 'tensor_file.c',
    'timing.c',
    'train/gradients.c', 'train/weights.c',
    'child.c', 'difference.c', 'file.c', 'lineup.c', 'pass_log.c', 'save.c', 'text.c',
    dependencies: tools_need,
    pic: true,
  ),
]
foreach isa, flags : simd_flags
  tools_libraries += static_library(
    'plait-tools-' + isa, 'probes.c',
    include_directories: root,
    c_args: flags,
    pic: true,
  )
endforeach
tools = declare_dependency(link_with: tools_libraries, dependencies: tools_need)
