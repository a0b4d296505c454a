# The package is laid out whole in the build tree, so that PYTHONPATH=build/python imports it.
package_files = [
  '__init__.py', '_arrays.py', '_core.pyi', '_overrides.py', '_session.py', '_sparse.py', '_trainer.py',
  'backend.py', 'py.typed',
]
foreach name : package_files
  import('fs').copyfile(name, install: wheel, install_dir: install_root)
endforeach

shared_module(
  '_core.abi3', extension_sources,
  name_prefix: '',
  dependencies: [tools, python_headers],
  install: wheel,
  install_dir: install_root,
  install_rpath: '$ORIGIN' / get_option('libdir'),
)
