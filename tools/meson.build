tools_need = [sdk, libplait, dependency('jansson'), dependency('libzip'), dependency('openmp')]

page = import('fs').read('lab/page.html')
page_text = configure_file(
  input: 'lab/page_text.c.in',
  output: 'page_text.c',
  configuration: {'PAGE': page.replace('\\', '\\\\').replace('"', '\\"').replace('\n', '\\n')},
)

tools_libraries = [
  static_library(
    'plait-tools',
    'feeds.c', 'json.c', 'npy.c', 'peak.c', 'plan.c', 'profile.c', 'results.c', 'tensor_file.c',
    'timing.c',
    'lab/facts.c', 'lab/interval.c', 'lab/moves.c', 'lab/page.c', 'lab/race.c', 'lab/recipe.c',
    'lab/search.c', 'lab/side.c', page_text,
    'train/gradients.c', 'train/weights.c',
    'child.c', 'difference.c', 'file.c', 'lineup.c', 'pass_log.c', 'save.c', 'text.c',
    'bisect/bisect.c', 'bisect/copier.c', 'bisect/cost.c', 'bisect/shrink.c', 'bisect/slice.c',
    'bisect/trial.c',
    'see/diff.c', 'see/dot.c', 'see/trace.c', 'see/why.c',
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
