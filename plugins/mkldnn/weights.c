#include "plugins/mkldnn/weights.h"

#include <inttypes.h>
#include <string.h>

#include "plugins/mkldnn/binding.h"
#include "sdk/base/map.h"

typedef struct packer {
    dnnl_engine_t engine;
    const dnn_problem *problem;
    dnn_layout layout;
    dnn_step step;
    dnn_binding binding;
    void *aligned; /* a copy of a weight that is not */
} packer;

static plait_status pack(void *arg, const plait_tensor *weight, void *packed) {
    packer *p = arg;
    const void *plain = weight->data;
    PLAIT_TRY(dnn_describe_reorder(p->engine, &p->problem->weights, NULL, p->layout,
                                   &p->step.description));
    if (!p->step.description) {
        memcpy(packed, plain, plait_tensor_bytes(weight));
        return PLAIT_OK;
    }
    if ((uintptr_t)plain % sizeof(float)) {
        p->aligned = host->allocate(plait_tensor_bytes(weight));
        if (!p->aligned)
            return PLAIT_FAILED;
        plain = memcpy(p->aligned, plain, plait_tensor_bytes(weight));
    }
    DNN_TRY(dnnl.primitive_create(&p->step.primitive, p->step.description));
    PLAIT_TRY(dnn_bind_reorder(&p->binding, p->engine, &p->step));
    return dnn_execute(&p->binding, (const void *[]){plain, packed});
}

const void *dnn_pack_weights(dnnl_engine_t engine, const plait_value *weight,
                             const dnn_problem *problem, dnn_layout layout) {
    /* One weight may be read in several ways: transposed, or in groups. */
    const plait_tensor *reading = &problem->weights;
    plait_text format = {0};
    plait_text_add(&format, "mkldnn %" PRIx64 " %" PRIx64, plait_hash(reading, sizeof *reading, 0),
                   dnn_hash_layout(layout, reading->rank));
    packer p = {.engine = engine, .problem = problem, .layout = layout};
    const void *packed =
        host->value_pack(weight, format.text, dnnl.memory_desc_get_size(layout), pack, &p);
    dnn_unbind(&p.binding);
    dnn_step_destroy(&p.step);
    host->free(p.aligned);
    return packed;
}
