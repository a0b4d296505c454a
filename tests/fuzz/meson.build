mutators = {'model': 'mutate_model.c', 'text': 'mutate_text.c'}
foreach name : ['checkpoint', 'model', 'pipeline', 'tensors', 'text']
  executable(name, name + '.c', 'fuzz.c', mutators.get(name, []), dependencies: tools,
             link_args: '-fsanitize=fuzzer')
endforeach
