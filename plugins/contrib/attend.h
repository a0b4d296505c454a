/* The middle of every attention operator, spelt so that the attention pass finds it. */
#ifndef PLAIT_CONTRIB_ATTEND_H
#define PLAIT_CONTRIB_ATTEND_H

#include "plugins/contrib/pieces.h"
#include "sdk/op/heads.h"

/* A scale of 0 stands for the usual one. */
#define HEAD_ATTRS PLAIT_REQUIRED(INT, "num_heads"), PLAIT_FLOAT("scale", 0)

typedef struct attention {
    plait_value *queries, *keys, *values; /* with their heads first */
    /* Added to the scores, after the attribute `softcap` has bounded them. Any may be NULL. */
    plait_value *bias, *mask, *sinks;
    /* What attend leaves: the softmax's input and its output. */
    plait_value *scores, *weights;
} attention;

/* The result, with its heads merged. It is in at least float32. */
plait_value *attend(plait_builder b, attention *a);

plait_value *heads_first(plait_builder b, plait_value *x, const char *attr);

#endif
