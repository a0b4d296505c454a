/* What the parts of the writer share. */
#ifndef PLAIT_ONNX_WRITER_H
#define PLAIT_ONNX_WRITER_H

#include <plait/ext/writer.h>

#include "plugins/onnx/encode.h"
#include "plugins/onnx/fields.h"
#include "plugins/onnx/reader.h"

typedef struct writer {
    plait_arena *arena; /* lasts until the model is written */
    const plait_write_call *call;
    bool weights_go_beside;
    message beside; /* the second file */
} writer;

/* ---- write.c */

/* Builds a ModelProto with `encode`, and sends it. If it comes out too large for one file it is
 * built again, with the weights beside it. */
typedef plait_status (*model_encoder)(writer *w, const void *arg, message *model);
plait_status write_model(const plait_write_call *call, model_encoder encode, const void *arg);

/* Adds the dtype, sizes and data to a TensorProto. */
void put_tensor(writer *w, message *proto, const plait_tensor *tensor);
void put_initializer(writer *w, message *graph, const char *name, const plait_tensor *tensor);

/* ---- write_graph.c and write_source.c: the two functions of plait_writer */

plait_status write_graph(const plait_write_call *call);
plait_status write_source(const plait_write_call *call, const plait_source *source,
                          const plait_new_weight *weights);

#endif
