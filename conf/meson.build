without_onednn = '/^.mkldnn.$/,/^$/d; /^(passes|kernels)/s/ (mkldnn|partition.dnn)//g'

shipped_pipelines = ['gpu', 'pipeline', 'reference', 'train', 'unoptimised']
foreach pipeline : shipped_pipelines
  name = pipeline + '.ini'
  if get_option('kernels_only')
    command = ['sed', '-E', without_onednn, '@INPUT@']
    configure_file(input: name, output: name, command: command, capture: true)
  else
    configure_file(input: name, output: name, copy: true, install_dir: home_dir / 'conf')
  endif
endforeach
