foreach name : [
  '__init__.py', 'indexing.py', 'layers.py', 'pointwise.py', 'products.py', 'reductions.py', 'shapes.py',
  'table.py',
]
  import('fs').copyfile(name, install: wheel, install_dir: install_root / 'torch' / 'rules')
endforeach
