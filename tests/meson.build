cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

support = declare_dependency(
  link_with: static_library(
    'support', 'support/gradients.c', 'support/support.c',
    dependencies: [sdk, libplait, cmocka],
  ),
  dependencies: [sdk, libplait, cmocka],
)

plugins += shared_library('probe', 'host/probe.c', name_prefix: '', dependencies: sdk)
subdir('lab')

# Tests run side by side, so idle threads must not spin. And gcc 12's leak check crashes on what it
# records of the thread-local data in a library that is opened late, as oneDNN is.
test_env = {
  'XDG_CACHE_HOME': meson.current_build_dir() / 'cache',
  'OMP_WAIT_POLICY': 'passive',
  'ASAN_OPTIONS': 'intercept_tls_get_addr=0',
}

# Each is FOLDER/NAME, for the program FOLDER/test_NAME.c.
test_names = [
  'bulk/bulk',
  'conv/chains',
  'conv/gradients',
  'conv/layers',
  'fuser_cpu/groups',
  'fuser_cpu/primitives',
  'fuser_cpu/rows',
  'grad/contrib',
  'grad/dropout',
  'grad/operators',
  'grad/pass',
  'group/group',
  'group/partition',
  'host/allocation',
  'host/calls',
  'host/executor',
  'host/fork',
  'host/limits',
  'host/manners',
  'host/pipeline',
  'host/sizes',
  'host/text',
  'host/threads',
  'host/updates',
  'loop/epilogue',
  'loop/sweep',
  'memory/additions',
  'memory/memory',
  'mkldnn/backward',
  'mkldnn/chains',
  'mkldnn/operators',
  'mkldnn/reuse',
  'mpi/buckets',
  'ops/control',
  'ops/gather',
  'ops/kernels',
  'ops/shapes',
  'ops/window_gradients',
  'optim/optim',
  'passes/infer',
  'passes/near_misses',
  'passes/place',
  'passes/qdq',
  'passes/recompute',
  'passes/simplify',
  'products/attention',
  'products/gemm',
  'products/gradients',
  'products/halves',
  'products/intmul',
  'products/matmul',
  'products/quant',
  'products/recurrent',
  'quant/convolutions',
  'quant/forms',
  'sparse/csr',
  'sparse/rows',
]

# The tests of SIMD kernels are also in the suite `simd`. They run on the best instruction set that
# this machine has, and again on each lesser one, in the suite `lesser`.
simd_folders = ['conv', 'fuser_cpu', 'loop', 'products', 'quant', 'sparse']
lesser_isas = []
if 'avx2' in simd_flags and not meson.is_cross_build()
  if cc.get_define('__AVX2__', args: '-march=native') != ''
    lesser_isas += 'baseline'
  endif
  if cc.get_define('__AVX512VL__', args: '-march=native') != ''
    lesser_isas += 'avx2'
  endif
endif

foreach name : test_names
  parts = name.split('/')
  program = executable(
    name.underscorify(), parts[0] / 'test_' + parts[1] + '.c',
    dependencies: support,
  )
  is_simd = parts[0] in simd_folders
  foreach isa : [''] + (is_simd ? lesser_isas : [])
    test(
      isa == '' ? parts[1] : parts[1] + '-' + isa, program,
      suite: [parts[0]] + (is_simd ? ['simd'] : []) + (isa == '' ? [] : ['lesser']),
      env: test_env + (isa == '' ? {} : {'PLAIT_ISA': isa}),
      depends: plugins,
      timeout: 300,
    )
  endforeach
endforeach

subdir('simd')
if has_cuda
  subdir('standin')
  subdir('gpu')
endif
if not get_option('kernels_only')
  subdir('tools')
endif
