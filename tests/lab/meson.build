# Plugins with a fault, for ab and bisect to find.
fault = static_library('fault', 'fault.c', dependencies: sdk, pic: true)
foreach name : ['corrupt', 'crash', 'overlap', 'slow']
  plugins += shared_library(name, name + '.c', name_prefix: '', link_with: fault, dependencies: sdk)
endforeach
