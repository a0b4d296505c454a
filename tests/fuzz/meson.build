foreach name : ['checkpoint', 'model', 'pipeline', 'tensors', 'text']
  executable(name, name + '.c', 'fuzz.c', dependencies: tools, link_args: '-fsanitize=fuzzer')
endforeach
