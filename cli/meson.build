plait_command = executable(
  'plait',
  'ab.c', 'comparison.c', 'tune.c',
  'arguments.c', 'bench.c', 'job.c', 'main.c', 'plan.c', 'plugins.c', 'print.c', 'run.c',
  'bisect.c', 'bisect_time.c', 'opt.c',
  'progress.c', 'train.c', 'train_flags.c',
  dependencies: tools,
  install: true,
  install_dir: install_root / get_option('bindir'),
  install_rpath: '$ORIGIN/..' / get_option('libdir'),
)
