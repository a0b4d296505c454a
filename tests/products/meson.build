foreach name : ['matmul', 'gemm', 'attention']
  program = executable('products_' + name, 'test_' + name + '.c', dependencies: support)
  foreach isa, flags : simd_flags
    test(
      name + '-' + isa, program,
      suite: 'products',
      env: {'PLAIT_ISA': isa},
      depends: plugins,
      timeout: 300,
    )
  endforeach
endforeach
