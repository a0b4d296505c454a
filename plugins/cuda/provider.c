/* The operators that only move elements: Concat, the three gathers, and the gathers' gradients. */
#include "plugins/cuda/cuda.h"
#include "sdk/base/graph.h"

/* ---- Gathers. Each sees the data through strides over the picked tensor's shape. */

typedef struct {
    plait_tensor far;
    int64_t tuple_strides[PLAIT_MAX_RANK];
    int32_t first_picked, picks; /* which axes of the data a tuple picks along */
    int64_t rivals, spacing;     /* as in `move` */
    int64_t block;               /* the picked elements from one tuple to the next */
} picking;

typedef void (*picking_fn)(const plait_node *node, const plait_tensor *data,
                           const plait_tensor *indices, picking *p);

static int32_t axis_of(const plait_node *node, int32_t rank) {
    int32_t axis = (int32_t)plait_attr_int(node, "axis");
    return axis < 0 ? axis + rank : axis;
}

/* The picked tensor has the data's axes before `first`, `added` axes of indices, and then the
 * data's axes that follow the picked ones. */
static void replace_axes(const plait_tensor *data, int32_t first, int32_t picks, int32_t added,
                         picking *p) {
    for (int32_t axis = 0; axis < p->far.rank; axis++)
        p->far.strides[axis] = axis < first           ? data->strides[axis]
                               : axis < first + added ? 0
                                                      : data->strides[axis - added + picks];
    p->first_picked = first;
    p->picks = picks;
    p->rivals = plait_tensor_span(&p->far, first, first + added);
    p->spacing = 1;
    p->block = plait_tensor_span(&p->far, first + added, p->far.rank);
}

static void count_tuples_along(int32_t first, int32_t end, picking *p) {
    for (int32_t axis = first; axis < end; axis++)
        p->tuple_strides[axis] = plait_tensor_span(&p->far, axis + 1, end);
}

static void pick_slices(const plait_node *node, const plait_tensor *data,
                        const plait_tensor *indices, picking *p) {
    int32_t axis = axis_of(node, data->rank);
    replace_axes(data, axis, 1, indices->rank, p);
    count_tuples_along(axis, axis + indices->rank, p);
}

static void pick_elements(const plait_node *node, const plait_tensor *data,
                          const plait_tensor *indices, picking *p) {
    replace_axes(data, axis_of(node, data->rank), 1, 1, p);
    count_tuples_along(0, indices->rank, p);
    p->spacing = p->block;
    p->block = 1;
}

static void pick_tuples(const plait_node *node, const plait_tensor *data,
                        const plait_tensor *indices, picking *p) {
    int32_t batch = (int32_t)plait_attr_int(node, "batch_dims"), last = indices->rank - 1;
    replace_axes(data, batch, (int32_t)indices->dims[last], last - batch, p);
    count_tuples_along(0, last, p);
}

typedef struct {
    const char *name;
    picking_fn pick;
    bool is_gradient;
} gather;

static const gather *gather_of(const plait_node *node) {
    static const gather gathers[] = {
        {"Gather", pick_slices},
        {"GatherElements", pick_elements},
        {"GatherND", pick_tuples},
        {"plait.GatherGradient", pick_slices, true},
        {"plait.GatherElementsGradient", pick_elements, true},
        {"plait.GatherNDGradient", pick_tuples, true},
    };
    for (int32_t i = 0; i < PLAIT_COUNT(gathers); i++)
        if (plait_is_op(node, gathers[i].name))
            return &gathers[i];
    return NULL;
}

static move move_for(const plait_run *run, const plait_tensor *picked, const plait_tensor *data) {
    const plait_tensor *indices = run->inputs[1];
    picking p = {.far = *picked};
    p.far.data = data->data;
    gather_of(run->node)->pick(run->node, data, indices, &p);
    move m = cuda_move_between(picked, &p.far, p.tuple_strides);
    m.indices = indices->data;
    m.index_bytes = (int)plait_dtype_bytes(indices->dtype);
    m.picks = p.picks;
    for (int32_t k = 0; k < p.picks; k++) {
        m.pick_lengths[k] = data->dims[p.first_picked + k];
        m.pick_strides[k] = data->strides[p.first_picked + k] * m.unit;
    }
    m.fault = cuda_find_stream(run->kernel, run->stream)->device_fault;
    m.rivals = p.rivals;
    m.spacing = p.spacing;
    m.bytes_per_tuple = p.block * m.unit;
    return m;
}

static int64_t count_tuples(const plait_node *node, const plait_tensor *indices) {
    return plait_tensor_span(indices, 0, indices->rank - (gather_of(node)->pick == pick_tuples));
}

static plait_status run_gradient(cuda_state *cuda, const plait_run *run) {
    const plait_tensor *dy = run->inputs[0], *dx = run->outputs[0];
    PLAIT_TRY(
        CU(cuMemsetD8Async, plait_gpu_address(dx->data), 0, plait_tensor_bytes(dx), run->stream));
    if (plait_tensor_count(dy) == 0)
        return PLAIT_OK;
    move m = move_for(run, dy, dx);
    m.tuples = count_tuples(run->node, run->inputs[1]);
    m.links = run->scratch;
    PLAIT_TRY(cuda_launch(cuda, run->stream, "link_equals", &m, m.tuples));
    return cuda_launch(cuda, run->stream, "send_back", &m, m.count);
}

/* ---- Concat */

/* An input may lie in its place already. */
static plait_status run_concat(cuda_state *cuda, const plait_run *run) {
    plait_tensor part = *run->outputs[0];
    int32_t axis = axis_of(run->node, part.rank);
    for (int32_t i = 0; i < run->n_inputs; i++) {
        const plait_tensor *input = run->inputs[i];
        part.dims[axis] = input->dims[axis];
        if (part.data != input->data || !plait_same_layout(&part, input))
            PLAIT_TRY(cuda_copy_within(&cuda->gpu, run->stream, &part, input));
        part.data = (char *)part.data +
                    part.dims[axis] * part.strides[axis] * (int64_t)plait_dtype_bytes(part.dtype);
    }
    return PLAIT_OK;
}

/* ---- The provider. Every kernel is the plugin's state. */

int32_t cuda_device_for(void *plugin, const plait_node *node) {
    const plait_gpu *gpu = &((const cuda_state *)plugin)->gpu;
    const gather *g = gather_of(node);
    if (!(g || plait_is_op(node, "Concat")) || !plait_gpu_may_take(gpu, node))
        return PLAIT_DEVICE_UNKNOWN;
    plait_dtype dtype = plait_output_type(node, 0)->dtype;
    bool fits =
        g && g->is_gradient ? dtype == PLAIT_F32 || dtype == PLAIT_F64 : plait_is_computable(dtype);
    return fits ? gpu->device : PLAIT_DEVICE_UNKNOWN;
}

static plait_status accept(plait_claim *claim) {
    claim->device = cuda_device_for(claim->plugin, claim->node);
    if (claim->device == PLAIT_DEVICE_UNKNOWN)
        return PLAIT_DECLINED;
    const gather *g = gather_of(claim->node);
    claim->kernel = claim->plugin;
    claim->flags = PLAIT_KERNEL_REPLAYS | (g ? 0 : PLAIT_KERNEL_JOINS);
    if (g && g->is_gradient) {
        claim->inputs[2]->flags = PLAIT_PORT_UNREAD;
        return PLAIT_OK;
    }
    for (int32_t i = 0; i < (g ? 1 : host->node_input_count(claim->node)); i++)
        claim->inputs[i]->flags = PLAIT_PORT_STRIDED;
    claim->outputs[0]->flags = PLAIT_PORT_STRIDED | (g ? PLAIT_PORT_SPACED : 0);
    return PLAIT_OK;
}

static plait_status compile(plait_claim *claim) {
    return cuda_load(claim->plugin, "fetch", &(CUfunction){NULL});
}

static plait_status prepare(plait_prepare *call) {
    const gather *g = gather_of(call->node);
    if (g && g->is_gradient)
        call->scratch_bytes = count_tuples(call->node, call->inputs[1]) * sizeof(long long);
    return PLAIT_OK;
}

static plait_status run(const plait_run *run) {
    cuda_state *cuda = run->kernel;
    PLAIT_ON_GPU(&cuda->gpu);
    const gather *g = gather_of(run->node);
    if (!g)
        return run_concat(cuda, run);
    if (g->is_gradient)
        return run_gradient(cuda, run);
    move m = move_for(run, run->outputs[0], run->inputs[0]);
    return cuda_fetch(cuda, run->stream, &m);
}

const plait_provider cuda_provider = {
    .size = sizeof cuda_provider,
    .accept = accept,
    .compile = compile,
    .prepare = prepare,
    .run = run,
};
