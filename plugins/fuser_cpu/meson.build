sources = files('cc.c', 'code.c', 'kernel.c', 'plugin.c', 'run.c', 'tcc.c')

# Generated kernels are compiled with the flags that the tile routines were.
isa_flags = []
foreach isa, flags : simd_flags
  isa_flags += '"@0@"'.format(' '.join(flags))
endforeach

uses = [
  cc.find_library('tcc', has_headers: 'libtcc.h'),
  dependency('dl'),
  declare_dependency(compile_args: '-DISA_FLAGS=' + ','.join(isa_flags)),
]

# For the wrapped names see tcc.c. The plugin stays loaded, since its thread may outlive a model.
link_args = [
  '-Wl,--exclude-libs,ALL,--wrap=stdout,--wrap=stderr,--wrap=environ,-z,text,-z,nodelete',
]
