/* The nodes are laid down again in their order, and an AllReduce joins the open bucket as soon as
 * its input is there. The bucket is laid down once it is full, or when a node needs one of its
 * sums. A tensor that would fill one has its own, so that it need not be packed. */
#include "plugins/mpi/buckets.h"

#include "sdk/base/arena.h"
#include "sdk/base/build.h"

typedef enum { NOT_LAID, IN_BUCKET, LAID } progress;
typedef PLAIT_ARRAY(plait_node *) node_list;

typedef struct {
    plait_arena *arena;
    int64_t bucket_bytes;
    int32_t node_limit; /* at the start */
    progress *progress; /* by a node's index */
    node_list open;
    int64_t open_bytes, n_buckets;
} bucketing;

static bool is_lone_sum(const plait_node *node) {
    return plait_is_op(node, "plait.AllReduce") && host->node_input_count(node) == 1 &&
           plait_input_type(node, 0)->dtype;
}

static progress progress_of(const bucketing *k, const plait_node *node) {
    return node && host->node_index(node) < k->node_limit ? k->progress[host->node_index(node)]
                                                          : LAID;
}

/* Open sizes count as 1: their hints may differ between ranks, and buckets must not. */
static int64_t bytes_of(const plait_type *type) {
    double bytes = (double)plait_dtype_bytes(type->dtype);
    for (int32_t axis = 0; axis < type->rank; axis++)
        bytes *= plait_dim_is_number(type->dims[axis]) ? (double)type->dims[axis] : 1;
    return (int64_t)PLAIT_MIN(bytes, 0x1p48);
}

static plait_status lay_bucket(bucketing *k, plait_node *const *members, int32_t count) {
    plait_value **inputs = PLAIT_NEW(k->arena, plait_value *, count);
    for (int32_t i = 0; inputs && i < count; i++)
        inputs[i] = host->node_input(members[i], 0);
    plait_node *bucket = inputs ? plait_build_node(plait_builder_at(members[0]), "plait.AllReduce",
                                                   PLAIT_ATTRS(PLAIT_INT("tag", ++k->n_buckets)),
                                                   inputs, count, count)
                                : NULL;
    if (!bucket)
        return PLAIT_FAILED;
    host->node_move_last(bucket);
    for (int32_t i = 0; i < count; i++) {
        PLAIT_TRY(
            host->value_replace(host->node_output(members[i], 0), host->node_output(bucket, i)));
        PLAIT_TRY(host->node_remove(members[i]));
    }
    return PLAIT_OK;
}

static plait_status close_bucket(bucketing *k) {
    int32_t count = k->open.count;
    k->open.count = 0;
    k->open_bytes = 0;
    return count > 0 ? lay_bucket(k, k->open.at, count) : PLAIT_OK;
}

static plait_status add_to_bucket(bucketing *k, plait_node *sum) {
    const plait_type *type = plait_input_type(sum, 0);
    k->progress[host->node_index(sum)] = IN_BUCKET;
    if (bytes_of(type) >= k->bucket_bytes)
        return lay_bucket(k, &sum, 1);
    if (k->open.count > 0 && (plait_input_type(k->open.at[0], 0)->dtype != type->dtype ||
                              host->node_phase(k->open.at[0]) != host->node_phase(sum)))
        PLAIT_TRY(close_bucket(k));
    PLAIT_TRY(PLAIT_PUSH(k->arena, k->open, sum));
    k->open_bytes += bytes_of(type);
    return k->open_bytes >= k->bucket_bytes ? close_bucket(k) : PLAIT_OK;
}

static bool takes(const bucketing *k, plait_node *node) {
    return progress_of(k, node) == NOT_LAID && is_lone_sum(node) &&
           host->may_rewrite(node, "bucket");
}

/* Laying a bucket changes the uses of its inputs, so the sums are listed first. */
static plait_status start_sums_of(bucketing *k, const plait_value *value) {
    node_list sums = {0};
    for (int32_t use = 0; use < host->value_use_count(value); use++)
        if (takes(k, host->value_user(value, use, NULL)))
            PLAIT_TRY(PLAIT_PUSH(k->arena, sums, host->value_user(value, use, NULL)));
    for (int32_t i = 0; i < sums.count; i++)
        PLAIT_TRY(add_to_bucket(k, sums.at[i]));
    return PLAIT_OK;
}

static plait_status lay(bucketing *k, plait_node *node) {
    for (int32_t i = 0; i < host->node_input_count(node); i++) {
        const plait_value *input = host->node_input(node, i);
        if (input && progress_of(k, host->value_producer(input, NULL)) == IN_BUCKET)
            PLAIT_TRY(close_bucket(k));
    }
    if (takes(k, node))
        return add_to_bucket(k, node);
    /* Nothing is gained by waiting past the backward pass. */
    if (host->node_phase(node) == PLAIT_UPDATE)
        PLAIT_TRY(close_bucket(k));
    k->progress[host->node_index(node)] = LAID;
    host->node_move_last(node);
    for (int32_t i = 0; i < host->node_output_count(node); i++)
        PLAIT_TRY(start_sums_of(k, host->node_output(node, i)));
    return PLAIT_OK;
}

plait_status make_buckets(plait_graph *graph, int64_t bucket_bytes) {
    bool has_sums = false;
    PLAIT_EACH_NODE (node, graph)
        has_sums |= is_lone_sum(node);
    if (!has_sums)
        return PLAIT_UNCHANGED;
    PLAIT_SCOPED_ARENA(arena);
    bucketing k = {&arena, bucket_bytes, host->graph_node_limit(graph)};
    node_list nodes = {0};
    if (!(k.progress = PLAIT_NEW(&arena, progress, k.node_limit)))
        return PLAIT_FAILED;
    PLAIT_EACH_NODE (node, graph)
        PLAIT_TRY(PLAIT_PUSH(&arena, nodes, node));
    for (int32_t i = 0; i < nodes.count; i++)
        if (progress_of(&k, nodes.at[i]) == NOT_LAID)
            PLAIT_TRY(lay(&k, nodes.at[i]));
    PLAIT_TRY(close_bucket(&k));
    return k.n_buckets > 0 ? PLAIT_OK : PLAIT_UNCHANGED;
}
