# The package is laid out whole in the build tree, so that PYTHONPATH=build/python imports it.
package_files = [
  '__init__.py', '_arrays.py', '_binding.py', '_core.pyi', '_dlpack.py', '_dtypes.py', '_errors.py',
  '_loading.py', '_metadata.py', '_options.py', '_providers.py', '_replace.py', '_session.py',
  '_sparse.py', '_trainer.py', '_values.py', 'backend.py', 'py.typed',
]
foreach name : package_files
  import('fs').copyfile(name, install: wheel, install_dir: install_root)
endforeach
subdir('torch')

shared_module(
  '_core.abi3', extension_sources,
  name_prefix: '',
  dependencies: [tools, python_headers],
  install: wheel,
  install_dir: install_root,
  install_rpath: '$ORIGIN' / get_option('libdir'),
)
