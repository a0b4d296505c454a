# The extension keeps to the stable ABI, so one build serves Python 3.10 and all that follow.
python_headers = python.found() ? python.dependency(required: wheel) : python
if not python_headers.found() or python.language_version().version_compare('<3.10')
  message('The Python package needs Python 3.10 or later with its headers, and is left out')
  subdir_done()
endif

extension_sources = files(
  'dlpack.c', 'events.c', 'file.c', 'fingerprints.c', 'graph.c', 'inputs.c', 'model.c', 'module.c',
  'outputs.c', 'trainer.c',
)
subdir('plait')

if wheel
  python.install_sources('_plait_command.py')
else
  subdir('plait_uninstalled-0.dist-info')
endif
