sources = files('image.c')
uses = dependency('dl')

# Each codec lies beside the plugin, and is built where its library is found.
wanted = get_option('image')
codecs = {
  'bmp': dependency('stb', required: wanted),
  'jpeg': dependency('libturbojpeg', version: '>=2.1', required: wanted),
  'jpeg2000': dependency('libopenjp2', required: wanted),
  'png': dependency('spng', required: wanted),
  'pnm': declare_dependency(),
  'tiff': dependency('libtiff-4', version: '>=4.5', required: wanted),
  'webp': dependency('libwebp', required: wanted),
}
foreach codec, library : codecs
  if library.found()
    companions += {
      'name': 'image.so.' + codec, 'suffix': 'codec',
      'sources': files('codecs' / codec + '.c'), 'uses': library,
    }
  endif
endforeach
