plait_command = executable(
  'plait',
  'ab.c', 'arguments.c', 'bench.c', 'bisect.c', 'bisect_time.c', 'check.c', 'check_plugin.c',
  'comparison.c', 'job.c', 'main.c', 'manual.c', 'new_plugin.c', 'operators.c', 'opt.c', 'plan.c',
  'plugins.c', 'print.c', 'progress.c', 'roles.c', 'run.c', 'terminal.c', 'train.c',
  'train_flags.c', 'tune.c',
  dependencies: tools,
  link_with: static_library(
    'config', 'completion.c', 'config.c',
    c_args: config_args + ['-DSHIPPED_PIPELINES="@0@"'.format(' '.join(shipped_pipelines))],
    dependencies: tools,
  ),
  install: true,
  install_dir: install_root / get_option('bindir'),
  install_rpath: '$ORIGIN/..' / get_option('libdir'),
)

# A wheel's data folder is the root of its environment.
share = wheel ? get_option('datadir') / 'share' : get_option('datadir')
foreach file, how : meson.is_cross_build() ? {} : {
  'plait.1': [['manual'], share / 'man' / 'man1'],
  'plait.bash': [['completion', 'bash'], share / 'bash-completion' / 'completions'],
}
  custom_target(
    output: file, command: [plait_command, how[0]], capture: true,
    install: true, install_dir: how[1],
  )
endforeach
