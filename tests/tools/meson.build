program = executable('tools_npy', 'test_npy.c', dependencies: [support, tools])
test('npy', program, suite: 'tools', depends: plugins)
