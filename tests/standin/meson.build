# Stand-ins for NVIDIA's libraries, under their names. LD_LIBRARY_PATH alone selects them.
standin_options = {
  'c_args': '-fvisibility=default',
  'include_directories': [abi, root],
}
standin_driver = shared_library(
  'cuda', 'driver.c', 'launch.c', 'memory.c', 'streams.c',
  soversion: '1',
  dependencies: [cuda_headers, threads],
  kwargs: standin_options,
)
standins = [standin_driver]
standin_env = test_env + {'LD_LIBRARY_PATH': meson.current_build_dir()}
