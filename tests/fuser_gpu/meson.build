# Each is NAME, for the program test_NAME.c. They run on the stand-ins.
foreach name : ['code', 'groups', 'moves', 'primitives', 'rows']
  program = executable(
    'fuser_gpu_' + name, 'test_' + name + '.c',
    dependencies: [support, cuda_headers],
    link_with: [standin_driver, standin_nvrtc],
  )
  test(name, program, suite: ['fuser_gpu', 'gpu'], env: standin_env, depends: plugins, timeout: 300)
endforeach
