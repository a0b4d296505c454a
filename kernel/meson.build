# inih's switches are global, so libplait has a copy of its own.
inih = dependency('inih', static: true)
public = include_directories('include')

libplait_library = shared_library(
  'plait',
  files(
    'host.c',
    'base/error.c', 'base/fork.c', 'base/manners.c', 'base/memory.c', 'base/quota.c',
    'base/threads.c',
    'exec/additions.c', 'exec/execute.c', 'exec/growth.c', 'exec/nested.c', 'exec/offsets.c',
    'exec/outputs.c', 'exec/placement.c', 'exec/report.c', 'exec/runner.c', 'exec/segments.c',
    'exec/shapes.c', 'exec/sizing.c',
    'graph/attrs.c', 'graph/copy.c', 'graph/graph.c', 'graph/group.c', 'graph/node.c',
    'graph/order.c', 'graph/symbols.c', 'graph/types.c', 'graph/value.c', 'graph/verify.c',
    'model/household.c', 'model/inputs.c', 'model/load.c', 'model/model.c', 'model/variants.c',
    'pipeline/device.c', 'pipeline/files.c', 'pipeline/loader.c', 'pipeline/options.c',
    'pipeline/pipeline.c', 'pipeline/plugins.c', 'pipeline/settings.c',
    'plan/annotate.c', 'plan/in_place.c', 'plan/kernels.c', 'plan/parameters.c', 'plan/passes.c',
    'plan/plan.c', 'plan/stages.c',
    'store/mapping.c', 'store/module.c', 'store/shelf.c', 'store/weight.c',
    'text/lexer.c', 'text/literals.c', 'text/parse.c', 'text/print.c',
  ),
  soversion: 1,
  c_args: '-DPLAIT_VERSION="@0@"'.format(meson.project_version()),
  link_args: '-Wl,--exclude-libs,ALL,-z,nodelete',
  include_directories: public,
  dependencies: [sdk, inih, dependency('openmp'), dependency('dl')],
  install: true,
  install_dir: lib_dir,
)
libplait = declare_dependency(link_with: libplait_library, include_directories: [abi, public])
install_subdir('include/plait', install_dir: include_dir)

# In the build tree, too, the plugins and pipelines are in plait/ beside the library.
run_command('ln', '-sfn', '..', meson.current_build_dir() / 'plait', check: true)
