sources = files('copy.c', 'cuda.c', 'device.c', 'launch.c', 'provider.c')
uses = [sdk_cuda]
