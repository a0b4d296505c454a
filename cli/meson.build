plait_command = executable(
  'plait',
  'ab.c', 'comparison.c', 'new_plugin.c', 'tune.c',
  'arguments.c', 'bench.c', 'job.c', 'main.c', 'plan.c', 'plugins.c', 'print.c', 'run.c',
  'bisect.c', 'bisect_time.c', 'check_plugin.c', 'opt.c', 'operators.c', 'check.c',
  'progress.c', 'train.c', 'train_flags.c',
  dependencies: tools,
  link_with: static_library('config', 'config.c', c_args: config_args, dependencies: tools),
  install: true,
  install_dir: install_root / get_option('bindir'),
  install_rpath: '$ORIGIN/..' / get_option('libdir'),
)
