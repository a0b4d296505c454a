foreach name : ['difference', 'interval', 'npy', 'save', 'training', 'weights']
  program = executable('tools_' + name, 'test_' + name + '.c', dependencies: [support, tools])
  test(name, program, suite: 'tools', env: test_env, depends: plugins)
endforeach

test(
  'finetune',
  executable('finetune', '../../examples/finetune.c', dependencies: libplait_train),
  args: [files('../../examples/demo.onnx'), meson.current_build_dir() / 'tuned.onnx'],
  suite: 'tools',
  env: test_env,
  depends: plugins,
)
