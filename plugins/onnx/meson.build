sources = files('build.c', 'onnx.c', 'order.c', 'proto.c', 'sparse.c', 'tensor.c', 'wire.c')
sources += files('check.c', 'describe.c', 'external.c', 'gradient.c', 'inline.c', 'lookalikes.c', 'survey.c')
sources += files('parser.c', 'proto_value.c')
sources += files('changes.c', 'encode.c', 'opset.c', 'write.c', 'write_graph.c',
                 'write_node.c', 'write_source.c')
uses = cc.find_library('protobuf-nanopb', has_headers: 'pb_decode.h')
link_args = ['-Wl,--exclude-libs,ALL']
