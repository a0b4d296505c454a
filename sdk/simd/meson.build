sdk_sources += files('isa.c')

# The compiler's flags for each instruction set, by the name that isa.h gives it.
simd_flags = {'baseline': ['-DPLAIT_SIMD_ISA=baseline']}
if host_machine.cpu_family() == 'x86_64'
  avx2 = ['-mavx2', '-mfma', '-mf16c']
  avx512 = ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl']
  if get_option('emulate_avx512')
    avx512 = ['-DVEC_EMULATED', '-Wno-psabi', '-O1']  # more would take minutes
  endif
  simd_flags += {'avx2': ['-DPLAIT_SIMD_ISA=avx2'] + avx2}
  if not skips_avx512
    simd_flags += {'avx512': ['-DPLAIT_SIMD_ISA=avx512'] + avx2 + avx512}
  endif
endif

# Unrolled and instrumented, a kernel takes clang minutes.
foreach isa, flags : get_option('fuzz') ? simd_flags : {}
  simd_flags += {isa: flags + ['-O0', '-fno-sanitize=fuzzer-no-link,undefined']}
endforeach
