/* Saving models as ONNX. The file is replaced whole, or on failure left as it was, and may be the
 * one that the model was loaded from. It holds its own weights, also those that the source kept in
 * other files, unless it would pass 2 GB: then they go to PATH.data. Errors name the file.
 *
 * No other thread may use the model meanwhile. */
#ifndef PLAIT_TOOLS_SAVE_H
#define PLAIT_TOOLS_SAVE_H

#include <plait/plait.h>

#include "tools/tensor_file.h"

/* The file that the model was read from, with these weights replaced: initializers, or outputs of
 * Constant or Identity nodes. The tensors are row-major, on the CPU, and keep their dtypes.
 *
 * plait_model_graph(model) must have been edited to match where a shape changes, since the sizes
 * that the file declares follow it, and where a name is new, to show which nodes read it. */
plait_status plait_save_weights(plait_model *model, const plait_named_tensors *weights,
                                const char *path);

/* One of the model's graphs: its own, or one that an event shows. Groups are written as their
 * nodes, and an operator outside ONNX's domain is refused. */
plait_status plait_save_graph(plait_model *model, plait_graph *graph, const char *path);

#endif
