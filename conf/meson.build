foreach name : ['gpu.ini', 'pipeline.ini', 'reference.ini', 'train.ini']
  configure_file(input: name, output: name, copy: true, install_dir: home_dir / 'conf')
endforeach
