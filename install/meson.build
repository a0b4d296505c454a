# What those who build against an installation need: headers and flags. Paths are relative, so that
# the installation can be moved. `plait config` and pkg-config give the same flags.
install_subdir('../abi/plait', install_dir: include_dir)
headers = run_command('find', '../sdk', '-name', '*.h', '-not', '-path', '*/cuda/*', check: true)
foreach header : headers.stdout().split()
  install_data(header, install_dir: include_dir / 'plait-sdk' / fs.parent(header).substring(3))
endforeach

plugin_cflags = '-fPIC -fvisibility=hidden -ffp-contract=off'
plugin_libs = '-lplait-sdk -lm -Wl,--exclude-libs,ALL,--gc-sections'
# A wheel cannot hold the links that -lplait would follow.
embed_libs = wheel ? '-l:libplait-train.so.1 -l:libplait.so.1' : '-lplait-train -lplait'

up = '..'
foreach part : get_option('libdir').split('/')
  up = up / '..'
endforeach
sdk_include = '-I${prefix}' / get_option('includedir') / 'plait-sdk'
foreach name, parts : {
  'plait': ['For a program that embeds Plait', '', embed_libs],
  'plait-plugin': ['For a plugin of Plait', sdk_include + ' ' + plugin_cflags, plugin_libs],
}
  configure_file(
    input: 'plait.pc.in',
    output: name + '.pc',
    configuration: {
      'NAME': name, 'DESCRIPTION': parts[0], 'CFLAGS': parts[1], 'LIBS': parts[2], 'UP': up,
      'VERSION': meson.project_version(), 'INCLUDE_DIR': get_option('includedir'),
      'LIB_DIR': get_option('libdir'),
    },
    install_dir: lib_dir / 'pkgconfig',
  )
endforeach

config_args = []
foreach macro, value : {
  'INCLUDE_DIR': get_option('includedir'), 'LIB_DIR': get_option('libdir'),
  'PLUGIN_CFLAGS': plugin_cflags, 'PLUGIN_LIBS': plugin_libs, 'EMBED_LIBS': embed_libs,
}
  config_args += '-D@0@="@1@"'.format(macro, value)
endforeach

# Files that the command carries as strings: FILE.EXT becomes text_of_FILE_EXT.
carried = ['tools/lab/page.html', 'examples/plugins/Makefile']
foreach name : ['add_negated', 'distance_op', 'large_floats', 'task_relu', 'tiny_fuser', 'toy_device']
  carried += ['examples/plugins' / name + '.c', 'examples/plugins' / name + '.ini']
endforeach
carried_texts = []
foreach path : carried
  symbol = 'text_of_' + fs.name(path).underscorify()
  text = fs.read('..' / path).replace('\\', '\\\\').replace('"', '\\"').replace('\n', '\\n')
  carried_texts += configure_file(
    input: 'text.c.in', output: symbol + '.c', configuration: {'SYMBOL': symbol, 'TEXT': text},
  )
endforeach
