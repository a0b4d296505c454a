cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

support = declare_dependency(
  link_with: static_library('support', 'support/support.c', dependencies: [sdk, libplait, cmocka]),
  dependencies: [sdk, libplait, cmocka],
)

# Each is FOLDER/NAME, for the program FOLDER/test_NAME.c.
test_names = [
  'group/group',
  'group/partition',
  'mkldnn/chains',
  'mkldnn/operators',
  'mkldnn/reuse',
  'host/text',
]

foreach name : test_names
  parts = name.split('/')
  program = executable(
    name.underscorify(), parts[0] / 'test_' + parts[1] + '.c',
    dependencies: support,
  )
  test(parts[1], program, suite: parts[0], depends: plugins, timeout: 300)
endforeach

subdir('products')
subdir('simd')
