# A set that the processor lacks falls back on the best that it has.
foreach name : ['chains', 'layers']
  program = executable('conv_' + name, 'test_' + name + '.c', dependencies: support)
  foreach isa, flags : simd_flags
    test(
      name + '-' + isa, program,
      env: {'PLAIT_ISA': isa}, suite: 'conv', depends: plugins, timeout: 300,
    )
  endforeach
endforeach
