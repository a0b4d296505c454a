tools_need = [sdk, libplait, dependency('jansson'), dependency('libzip'), dependency('openmp')]
tools_need += declare_dependency(include_directories: 'include')

train_sources = files(
  'train/course.c', 'train/dataset.c', 'train/files.c', 'train/fresh.c', 'train/gradients.c',
  'train/logits.c', 'train/loss.c', 'train/modes.c', 'train/pieces.c', 'train/programs.c',
  'train/rows.c', 'train/steps.c', 'train/trainer.c', 'train/weights.c',
)

tools_libraries = [
  static_library(
    'plait-tools',
    'child.c', 'difference.c', 'feeds.c', 'file.c', 'inspect.c', 'json.c', 'lineup.c', 'npy.c',
    'open.c', 'pass_log.c', 'peak.c', 'plan.c', 'profile.c', 'results.c', 'save.c', 'settings.c',
    'tensor_file.c', 'text.c', 'timing.c',
    'bisect/bisect.c', 'bisect/copier.c', 'bisect/cost.c', 'bisect/shrink.c', 'bisect/slice.c',
    'bisect/trial.c',
    'check/case.c', 'check/check.c', 'check/judge.c', 'check/patterns.c', 'check/sample.c',
    'check/sketch.c', 'check/smaller.c', 'check/subject.c', 'check/watch.c',
    'lab/facts.c', 'lab/interval.c', 'lab/moves.c', 'lab/page.c', 'lab/race.c', 'lab/recipe.c',
    'lab/search.c', 'lab/side.c',
    'see/diff.c', 'see/dot.c', 'see/trace.c', 'see/why.c',
    train_sources, carried_texts,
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

# For embedders: what plait/train.h declares, and no more.
libplait_train = declare_dependency(
  link_with: shared_library(
    'plait-train',
    soversion: 1,
    objects: tools_libraries[0].extract_objects(train_sources),
    dependencies: tools,
    install: true,
    install_dir: lib_dir,
    install_rpath: '$ORIGIN',
  ),
  include_directories: 'include',
  dependencies: libplait,
)
install_subdir('include/plait', install_dir: include_dir)
