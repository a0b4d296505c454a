# Each is NAME, for the program test_NAME.c. They run on the stand-ins.
gpu_test_names = [
  'code',
  'device',
  'fused_groups',
  'fused_moves',
  'fused_primitives',
  'fused_rows',
  'launch',
  'place',
  'products',
  'standin',
]

foreach name : gpu_test_names + (has_cudnn ? ['models', 'windows'] : [])
  program = executable(
    'gpu_' + name, 'test_' + name + '.c',
    dependencies: [support, cuda_headers],
    link_with: [standin_driver, standin_nvrtc],
  )
  test(name, program, suite: 'gpu', env: standin_env, depends: [plugins, standins], timeout: 300)
endforeach
