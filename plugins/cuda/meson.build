sources = files('copy.c', 'cuda.c', 'device.c')
uses = [sdk_cuda]
