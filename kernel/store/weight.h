/* The store: the data of constants and parameters, and their packed forms. A weight is shared by
 * all the values that stand for it, in every compilation of the model. */
#ifndef KERNEL_WEIGHT_H
#define KERNEL_WEIGHT_H

#include "kernel/pipeline/device.h"
#include "kernel/store/module.h"

typedef struct weight {
    module *module;
    _Atomic int32_t references;
    _Atomic int32_t readers; /* steps that read it as it is */
    bool is_parameter;
    bool is_source; /* it came with the model, so a later compilation will want it again */
    int64_t version;

    plait_tensor tensor;  /* its data is owned, or aligned and borrowed, or else NULL */
    const void *borrowed; /* where it lies in the model's file */
    void *owned;
    struct pack *_Atomic packs;

    /* A parameter may also lie on one device. Whichever copy is behind catches up when
     * asked for. */
    block resident;
    _Atomic int64_t cpu_version, resident_version;
} weight;

/* With one reference. `data_mode` is as for graph_add_constant. */
weight *weight_create(module *m, const plait_tensor *tensor, int32_t data_mode);
weight *weight_retain(weight *w);
void weight_release(weight *w);

/* Fails if it lies in a mapped file that has since been written to. */
plait_status weight_check_file(const weight *w);
/* The tensor wherever it lies, perhaps unaligned, perhaps mapped. */
plait_tensor weight_unaligned(const weight *w);
const plait_tensor *weight_aligned(weight *w);
/* Data that lasts for as long as the weight has readers. */
const void *weight_data_for_runs(weight *w, bool any_alignment);
const void *weight_pack(weight *w, const char *format, size_t bytes, plait_pack_fn fill, void *arg);

/* Frees what only compilation needed, once a plan has counted its readers. */
void weight_trim(weight *w);

plait_status weight_make_parameter(weight *w);
/* Gives a parameter memory on the device, unless it has some on any. */
plait_status weight_reserve_on(weight *w, int32_t device);
/* Brings the copy on the CPU, or on the parameter's device, up to date. */
plait_status weight_refresh_on(weight *w, int32_t device);
void weight_written_on(weight *w, int32_t device);

#endif
