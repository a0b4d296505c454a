# Plugins with a fault, for ab, bisect and check-plugin to find.
fault = static_library('fault', 'fault.c', dependencies: sdk, pic: true)
foreach name : ['corrupt', 'crash', 'overlap', 'planted', 'planted_op', 'slow']
  plugins += shared_library(name, name + '.c', name_prefix: '', link_with: fault, dependencies: sdk)
endforeach
