#include "plugins/mkldnn/weights.h"

#include <inttypes.h>
#include <string.h>

#include "plugins/mkldnn/binding.h"
#include "sdk/base/map.h"

plait_status dnn_packer_start(dnn_packer *packer, dnnl_engine_t engine, const dnn_problem *problem,
                              dnn_layout layout) {
    /* One weight may be read in several ways: transposed, or in groups. */
    const plait_tensor *reading = &problem->weights;
    dnn_step *step = &packer->reorder;
    *packer = (dnn_packer){engine, layout};
    plait_text_add(&packer->format, "mkldnn %" PRIx64 " %" PRIx64,
                   plait_hash(reading, sizeof *reading, 0), dnn_hash_layout(layout, reading->rank));
    PLAIT_TRY(dnn_describe_reorder(engine, reading, NULL, layout, &step->description));
    return step->description
               ? dnn_status(dnnl.primitive_create(&step->primitive, step->description))
               : PLAIT_OK;
}

typedef struct packing {
    const dnn_packer *packer;
    dnn_binding binding;
    void *aligned; /* a copy of a weight that is not */
} packing;

static plait_status pack(void *arg, const plait_tensor *weight, void *packed) {
    packing *p = arg;
    const void *plain = weight->data;
    if (!p->packer->reorder.primitive) {
        memcpy(packed, plain, plait_tensor_bytes(weight));
        return PLAIT_OK;
    }
    if ((uintptr_t)plain % sizeof(float)) {
        p->aligned = host->allocate(plait_tensor_bytes(weight));
        if (!p->aligned)
            return PLAIT_FAILED;
        plain = memcpy(p->aligned, plain, plait_tensor_bytes(weight));
    }
    PLAIT_TRY(dnn_bind_reorder(&p->binding, p->packer->engine, &p->packer->reorder));
    return dnn_execute(&p->binding, (const void *[]){plain, packed});
}

const void *dnn_pack_weights(const dnn_packer *packer, const plait_value *weight) {
    packing p = {packer};
    const void *packed = host->value_pack(weight, packer->format.text,
                                          dnnl.memory_desc_get_size(packer->layout), pack, &p);
    dnn_unbind(&p.binding);
    host->free(p.aligned);
    return packed;
}
