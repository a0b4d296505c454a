foreach name : ['interval', 'npy', 'save']
  program = executable('tools_' + name, 'test_' + name + '.c', dependencies: [support, tools])
  test(name, program, suite: 'tools', env: test_env, depends: plugins)
endforeach
