foreach name : [
  '__init__.py', '_backend.py', '_decompositions.py', '_explain.py', '_partition.py', '_runner.py',
  '_tensors.py', '_text.py', '_translate.py', '_weights.py',
]
  import('fs').copyfile(name, install: wheel, install_dir: install_root / 'torch')
endforeach
subdir('rules')
