sources = files('buckets.c', 'courier.c', 'mpi.c')
uses = dependency('dl')

# All that links to MPI. The plugin opens it only under mpirun.
open_mpi = dependency('ompi-c', required: get_option('mpi'))
if open_mpi.found()
  companions += {
    'name': 'mpi.so', 'suffix': 'transport', 'sources': files('transport.c'), 'uses': open_mpi,
  }
endif
