project(
  'plait', 'c',
  version: '0.1.0',
  meson_version: '>=1.0',
  default_options: ['c_std=gnu11', 'buildtype=release', 'warning_level=2', 'b_ndebug=if-release'],
)

cc = meson.get_compiler('c')
fs = import('fs')

# Contraction is off so that a result never depends on which multiply-adds the compiler chose to
# join. Kernels that want one ask for it by name.
add_project_arguments(
  '-D_GNU_SOURCE', '-fvisibility=hidden', '-ffp-contract=off', '-fno-math-errno',
  '-ffunction-sections', '-fdata-sections',
  '-Wshadow', '-Wvla', '-Wno-unused-parameter', '-Wno-missing-field-initializers',
  language: 'c',
)
if get_option('emulate_avx512')
  add_project_arguments('-DPLAIT_EMULATE_AVX512', language: 'c')
endif
# A sanitized build is only for tests, and a quarter of its time would go to what cannot run here.
skips_avx512 = (
  get_option('b_sanitize') != 'none' and host_machine.cpu_family() == 'x86_64'
  and not get_option('emulate_avx512') and cc.get_define('__AVX512VL__', args: '-march=native') == ''
)
if skips_avx512
  add_project_arguments('-DPLAIT_WITHOUT_AVX512', language: 'c')
endif
if get_option('fuzz')
  # clang does not define the macro by itself.
  add_project_arguments('-fsanitize=fuzzer-no-link', '-D__SANITIZE_ADDRESS__', language: 'c')
endif
add_project_link_arguments('-Wl,--gc-sections', language: 'c')

libm = cc.find_library('m')
threads = dependency('threads')
abi = include_directories('abi')
root = include_directories('.')

# A wheel holds a whole installation, with its bin, lib and include, inside the Python package.
wheel = get_option('wheel')
python = import('python').find_installation(required: wheel, pure: false)
install_root = wheel ? python.get_install_dir() / 'plait' : ''
lib_dir = install_root / get_option('libdir')
include_dir = install_root / get_option('includedir')

# libplait finds its plugins and pipelines in the folder plait/ beside itself.
home_dir = lib_dir / 'plait'

subdir('install')
subdir('sdk')
subdir('kernel')
subdir('plugins')
subdir('conf')
if not get_option('kernels_only')
  subdir('tools')
  subdir('cli')
  subdir('python')
  if has_cuda and not wheel
    subdir('bench/gpu')
  endif
endif
subdir(get_option('fuzz') ? 'tests/fuzz' : 'tests')
