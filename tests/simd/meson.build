foreach isa, flags : simd_flags
  program = executable(
    'simd_vectors_' + isa, 'test_vectors.c',
    c_args: flags,
    dependencies: [sdk, cmocka],
  )
  test('vectors-' + isa, program, suite: 'simd', timeout: 300)
endforeach
