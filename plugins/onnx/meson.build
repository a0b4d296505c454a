sources = files('build.c', 'onnx.c', 'order.c', 'proto.c', 'tensor.c', 'wire.c')
uses = cc.find_library('protobuf-nanopb', has_headers: 'pb_decode.h')
link_args = ['-Wl,--exclude-libs,ALL']
