sources = files('buckets.c', 'courier.c', 'mpi.c')
uses = dependency('dl')
