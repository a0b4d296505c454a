# One folder for each plugin. Its meson.build sets `sources`, and may set `uses` (dependencies) and
# `link_args`.
plugin_names = [
]

plugins = []
foreach name : plugin_names
  uses = []
  link_args = []
  subdir(name)
  plugins += shared_library(
    name, sources,
    name_prefix: '',
    dependencies: [sdk, uses],
    link_args: link_args,
    install: true,
    install_dir: home_dir / 'plugins',
  )
endforeach
