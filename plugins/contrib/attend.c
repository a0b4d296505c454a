#include "plugins/contrib/attend.h"

plait_value *attend(plait_builder b, attention *a) {
    plait_value *queries = widened(b, a->queries);
    plait_value *keys =
        transposed(b, shared_heads(b, a->keys, queries), (int64_t[]){0, 1, 3, 2}, 4);
    double scale = plait_attr_float(b.origin, "scale"), cap = plait_attr_float(b.origin, "softcap");
    plait_value *scores =
        MAKE(Mul, MAKE(MatMul, queries, keys),
             scale != 0 ? number_like(b, queries, scale) : usual_scale(b, queries));
    if (cap > 0) {
        plait_value *limit = number_like(b, queries, cap);
        scores = MAKE(Mul, MAKE(Tanh, MAKE(Div, scores, limit)), limit);
    }
    a->scores = plus(b, plus(b, plus(b, scores, a->bias), a->mask), a->sinks);
    a->weights = MAKE(Softmax, a->scores);
    plait_value *mixed = MAKE(MatMul, a->weights, shared_heads(b, a->values, queries));
    return merge_heads(b, swap_heads(b, mixed));
}

plait_value *heads_first(plait_builder b, plait_value *x, const char *attr) {
    return swap_heads(b, split_heads(b, x, plait_attr_int(b.origin, attr)));
}
