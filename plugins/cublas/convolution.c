/* Convolutions through cuDNN. Each of the four operators relates an image, a filter and a result,
 * and computes one of them from the other two: ConvTranspose's output is such an image.
 *
 * The algorithms are those that repeat bit for bit and multiply directly, since Winograd's and
 * Fourier's spread a NaN. cuDNN pads both ends alike, so other padding is done in the scratch. */
#include "plugins/cublas/dnn.h"

enum { IMAGE, FILTER, RESULT, ROLES };

typedef struct {
    const char *name;
    int32_t computes;
    int32_t inputs[ROLES]; /* where each is, or at least its shape; -1 for only the output */
    bool takes_bias;       /* as input 2 */
} form;

static const form forms[] = {
    {"Conv", RESULT, {0, 1, -1}, true},
    {"ConvTranspose", IMAGE, {-1, 1, 0}, true},
    {"plait.ConvInputGradient", IMAGE, {2, 1, 0}},
    {"plait.ConvWeightGradient", FILTER, {1, 2, 0}},
};

typedef struct {
    const form *form;
    bool is_empty;       /* there is nothing to multiply */
    plait_tensor padded; /* the image in the scratch, without data; of rank 0 if there is none */
    int64_t shifts[DNN_MOST_AXES]; /* where the image starts in it, which may be before it */
    cudnnTensorDescriptor_t image, result, channels;
    cudnnFilterDescriptor_t filter;
    cudnnConvolutionDescriptor_t convolution;
    cudnnConvolutionFwdAlgo_t forward_algorithm;
    size_t padded_bytes, workspace_bytes;
} layer;

static const form *form_of(const plait_node *node) {
    for (int32_t i = 0; i < PLAIT_COUNT(forms); i++)
        if (plait_is_op(node, forms[i].name))
            return &forms[i];
    return NULL;
}

static void find_roles(const form *f, const plait_tensor *const *inputs, const plait_tensor *output,
                       plait_tensor *roles) {
    for (int32_t role = 0; role < ROLES; role++)
        roles[role] = role == f->computes ? *output : *inputs[f->inputs[role]];
}

/* cuDNN cannot be asked ahead whether it sums a bias's gradient in bfloat16. */
static bool takes(library_state *state, const plait_node *node) {
    const plait_type *type = plait_output_type(node, 0);
    return form_of(node) && dnn_takes(state, node, type) &&
           (host->node_output_count(node) == 1 || type->dtype != PLAIT_BF16);
}

/* ---- Preparing */

static int64_t reach(const plait_window_axis *axis) {
    return (axis->kernel - 1) * axis->dilation + 1;
}

static bool pads_alike(const plait_window *window, const plait_tensor *t) {
    for (int32_t i = 0; i < window->rank; i++) {
        const plait_window_axis *axis = &window->axes[i];
        int64_t room = t[IMAGE].dims[2 + i] + 2 * axis->pad_before - reach(axis);
        if (axis->pad_before < 0 || axis->pad_before >= reach(axis) || room < 0 ||
            room / axis->stride + 1 != t[RESULT].dims[2 + i])
            return false;
    }
    return true;
}

/* The padded image is just what the windows cover. */
static void move_padding_to_scratch(layer *l, plait_window *window, const plait_tensor *t) {
    l->padded = t[IMAGE];
    for (int32_t i = 0; i < window->rank; i++) {
        plait_window_axis *axis = &window->axes[i];
        l->padded.dims[2 + i] = (t[RESULT].dims[2 + i] - 1) * axis->stride + reach(axis);
        l->shifts[i] = axis->pad_before;
        axis->pad_before = 0;
    }
    plait_set_order(&l->padded, PLAIT_ROW_MAJOR);
    l->padded_bytes = plait_tensor_bytes(&l->padded);
}

/* cuDNN's default for float32 is TF32. */
static plait_status describe_convolution(const library_state *state, const plait_node *node,
                                         const plait_window *window, plait_dtype dtype, layer *l) {
    dnn_window w;
    PLAIT_TRY(dnn_window_of(window, &w));
    if (!l->convolution)
        PLAIT_TRY(DNN(cudnnCreateConvolutionDescriptor, &l->convolution));
    PLAIT_TRY(DNN(cudnnSetConvolutionNdDescriptor, l->convolution, w.rank, w.pads, w.strides,
                  w.dilations, CUDNN_CROSS_CORRELATION,
                  dtype == PLAIT_F64 ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT));
    PLAIT_TRY(
        DNN(cudnnSetConvolutionGroupCount, l->convolution, (int)plait_attr_int(node, "group")));
    cudnnMathType_t math = plait_is_half(dtype)                        ? CUDNN_TENSOR_OP_MATH
                           : dtype == PLAIT_F32 && !state->allows_tf32 ? CUDNN_FMA_MATH
                                                                       : CUDNN_DEFAULT_MATH;
    return DNN(cudnnSetConvolutionMathType, l->convolution, math);
}

static plait_status ask_forward(cudnnHandle_t handle, layer *l,
                                cudnnConvolutionFwdAlgo_t algorithm) {
    l->forward_algorithm = algorithm;
    return DNN(cudnnGetConvolutionForwardWorkspaceSize, handle, l->image, l->filter, l->convolution,
               l->result, algorithm, &l->workspace_bytes);
}

/* Backwards there is one such algorithm, which gets the workspace that it needs. */
static plait_status choose_algorithm(library_state *state, layer *l) {
    cudnnHandle_t handle;
    PLAIT_TRY(dnn_handle_for(state, NULL, &handle));
    if (l->form->computes == IMAGE)
        return DNN(cudnnGetConvolutionBackwardDataWorkspaceSize, handle, l->filter, l->result,
                   l->convolution, l->image, CUDNN_CONVOLUTION_BWD_DATA_ALGO_1,
                   &l->workspace_bytes);
    if (l->form->computes == FILTER)
        return DNN(cudnnGetConvolutionBackwardFilterWorkspaceSize, handle, l->image, l->result,
                   l->convolution, l->filter, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1,
                   &l->workspace_bytes);
    plait_status fast = ask_forward(handle, l, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM);
    if (fast == PLAIT_OK && l->workspace_bytes <= state->most_workspace)
        return PLAIT_OK;
    if (ask_forward(handle, l, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM) == PLAIT_OK)
        return PLAIT_OK;
    return ask_forward(handle, l, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM);
}

static plait_tensor one_for_each_channel(const plait_tensor *images, const plait_tensor *vector) {
    plait_tensor view = *images;
    for (int32_t axis = 0; axis < view.rank; axis++) {
        view.dims[axis] = axis == 1 ? images->dims[1] : 1;
        view.strides[axis] = axis == 1;
    }
    view.data = vector ? vector->data : NULL;
    return view;
}

static plait_status plan_layer(library_state *state, const plait_node *node, const plait_tensor *t,
                               layer *l) {
    l->padded.rank = 0;
    l->padded_bytes = l->workspace_bytes = 0;
    l->is_empty = false;
    for (int32_t role = 0; role < ROLES; role++)
        l->is_empty |= plait_tensor_count(&t[role]) == 0;
    if (plait_tensor_count(&t[RESULT]) > 0) {
        plait_tensor channels = one_for_each_channel(&t[RESULT], NULL);
        PLAIT_TRY(dnn_describe(&channels, &l->channels));
        PLAIT_TRY(dnn_describe(&t[RESULT], &l->result));
    }
    if (l->is_empty)
        return PLAIT_OK;
    bool is_transposed = l->form->inputs[IMAGE] < 0;
    plait_window window = plait_window_of(node, &t[is_transposed ? RESULT : IMAGE], &t[FILTER]);
    if (!pads_alike(&window, t))
        move_padding_to_scratch(l, &window, t);
    PLAIT_TRY(dnn_describe(l->padded.rank ? &l->padded : &t[IMAGE], &l->image));
    PLAIT_TRY(dnn_describe_filter(&t[FILTER], &l->filter));
    PLAIT_TRY(describe_convolution(state, node, &window, t[IMAGE].dtype, l));
    pthread_mutex_lock(&state->lock);
    plait_status status = choose_algorithm(state, l);
    pthread_mutex_unlock(&state->lock);
    return status;
}

static plait_status prepare(library_state *state, plait_prepare *call) {
    layer *l = call->prepared;
    plait_tensor t[ROLES];
    find_roles(l->form = form_of(call->node), call->inputs, call->outputs[0], t);
    plait_status status = plan_layer(state, call->node, t, l);
    call->scratch_bytes = scratch_for(l->padded_bytes, l->workspace_bytes);
    return status == PLAIT_OK ? PLAIT_OK : PLAIT_FAILED;
}

static void release_prepared(void *prepared) {
    layer *l = prepared;
    cudnnTensorDescriptor_t tensors[] = {l->image, l->result, l->channels};
    for (int32_t i = 0; i < PLAIT_COUNT(tensors); i++)
        if (tensors[i])
            dnn.cudnnDestroyTensorDescriptor(tensors[i]);
    if (l->filter)
        dnn.cudnnDestroyFilterDescriptor(l->filter);
    if (l->convolution)
        dnn.cudnnDestroyConvolutionDescriptor(l->convolution);
}

/* ---- Compiling */

static bool hinted(plait_graph *graph, const plait_type *type, plait_tensor *tensor) {
    plait_type fixed = *type;
    for (int32_t axis = 0; axis < type->rank; axis++)
        fixed.dims[axis] = host->dim_hint(graph, type->dims[axis]);
    if (!plait_type_is_fixed(&fixed))
        return false;
    *tensor = plait_tensor_make(fixed.dtype, fixed.rank, fixed.dims, NULL);
    return true;
}

/* Only cuDNN knows what it supports. Asked now, with the first sizes, it can still be replaced. */
static plait_status try_first_sizes(library_state *state, const plait_node *node, const form *f) {
    plait_tensor t[ROLES];
    for (int32_t role = 0; role < ROLES; role++) {
        const plait_type *type = role == f->computes ? plait_output_type(node, 0)
                                                     : plait_input_type(node, f->inputs[role]);
        if (!hinted(host->node_graph(node), type, &t[role]))
            return PLAIT_OK;
    }
    layer trial = {.form = f};
    plait_status status = plan_layer(state, node, t, &trial);
    release_prepared(&trial);
    if (status == PLAIT_DECLINED)
        host->explain(node, host->last_error());
    return status;
}

static plait_status compile(library_state *state, plait_claim *claim) {
    const form *f = form_of(claim->node);
    if (!f->takes_bias)
        claim->inputs[f->inputs[f->computes]]->flags = PLAIT_PORT_UNREAD | PLAIT_PORT_STRIDED;
    bool has_bias = f->takes_bias && host->node_input(claim->node, 2);
    if (!has_bias && adds_exactly(plait_output_type(claim->node, 0)->dtype))
        claim->outputs[0]->flags = PLAIT_PORT_CAN_ADD;
    claim->prepared_bytes = sizeof(layer);
    return try_first_sizes(state, claim->node, f);
}

/* ---- Running */

/* Copies what the image and the padded image have in common, one way or the other. */
static plait_status exchange(const library_state *state, const plait_run *run,
                             const plait_tensor *image, bool pads) {
    const layer *l = run->prepared;
    plait_tensor plain = *image, padded = l->padded;
    padded.data = run->scratch;
    plait_set_order(&plain, PLAIT_ROW_MAJOR);
    for (int32_t axis = 2; axis < image->rank; axis++) {
        int64_t shift = l->shifts[axis - 2], item = (int64_t)plait_dtype_bytes(image->dtype);
        int64_t first = PLAIT_MAX(-shift, 0);
        int64_t end = PLAIT_MIN(image->dims[axis], l->padded.dims[axis] - shift);
        plain.dims[axis] = padded.dims[axis] = PLAIT_MAX(end - first, 0);
        plain.data = (char *)plain.data + first * plain.strides[axis] * item;
        padded.data = (char *)padded.data + (first + shift) * padded.strides[axis] * item;
    }
    return state->gpu->copy(state->gpu, run->stream, pads ? &padded : &plain,
                            pads ? &plain : &padded);
}

static plait_status convolve(cudnnHandle_t handle, const plait_run *run, const plait_tensor *t,
                             bool adds) {
    const layer *l = run->prepared;
    factor one = factor_of(t[IMAGE].dtype, 1), kept = factor_of(t[IMAGE].dtype, adds);
    void *image = l->padded.rank ? run->scratch : t[IMAGE].data;
    void *workspace = workspace_in(run, l->padded_bytes, l->workspace_bytes);
    if (l->form->computes == RESULT)
        return DNN(cudnnConvolutionForward, handle, &one, l->image, image, l->filter,
                   t[FILTER].data, l->convolution, l->forward_algorithm, workspace,
                   l->workspace_bytes, &kept, l->result, t[RESULT].data);
    if (l->form->computes == IMAGE)
        return DNN(cudnnConvolutionBackwardData, handle, &one, l->filter, t[FILTER].data, l->result,
                   t[RESULT].data, l->convolution, CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, workspace,
                   l->workspace_bytes, &kept, l->image, image);
    return DNN(cudnnConvolutionBackwardFilter, handle, &one, l->image, image, l->result,
               t[RESULT].data, l->convolution, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, workspace,
               l->workspace_bytes, &kept, l->filter, t[FILTER].data);
}

static plait_status sum_channels(cudnnHandle_t handle, const plait_run *run) {
    const layer *l = run->prepared;
    const plait_tensor *dy = run->inputs[0], *sums = run->outputs[1];
    if (plait_tensor_count(dy) == 0)
        return dnn_clear(run->stream, sums);
    factor one = factor_of(dy->dtype, 1), zero = factor_of(dy->dtype, 0);
    return DNN(cudnnConvolutionBackwardBias, handle, &one, l->result, dy->data, &zero, l->channels,
               sums->data);
}

static plait_status spread_bias(const library_state *state, const plait_run *run) {
    const plait_tensor *y = run->outputs[0];
    plait_tensor column = one_for_each_channel(y, run->inputs[2]);
    plait_tensor spread = plait_broadcast(&column, y->rank, y->dims);
    return state->gpu->copy(state->gpu, run->stream, y, &spread);
}

/* A bias is spread over the output, and the products are added to it. */
static plait_status run_layer(library_state *state, const plait_run *run) {
    const layer *l = run->prepared;
    plait_tensor t[ROLES];
    find_roles(l->form, run->inputs, run->outputs[0], t);
    cudnnHandle_t handle;
    PLAIT_TRY(dnn_handle_for(state, run->stream, &handle));
    if (run->n_outputs > 1)
        PLAIT_TRY(sum_channels(handle, run));
    bool has_bias = l->form->takes_bias && run->n_inputs > 2 && run->inputs[2];
    bool adds = has_bias || run->requests[0] == PLAIT_ADD;
    bool writes_padded = l->padded.rank && l->form->computes == IMAGE;
    if (has_bias)
        PLAIT_TRY(spread_bias(state, run));
    else if (!adds && (l->is_empty || writes_padded))
        PLAIT_TRY(dnn_clear(run->stream, run->outputs[0]));
    if (l->is_empty)
        return PLAIT_OK;
    if (l->padded.rank && (adds || !writes_padded)) {
        PLAIT_TRY(
            CU(cuMemsetD8Async, plait_gpu_address(run->scratch), 0, l->padded_bytes, run->stream));
        PLAIT_TRY(exchange(state, run, &t[IMAGE], true));
    }
    PLAIT_TRY(convolve(handle, run, t, adds));
    return writes_padded ? exchange(state, run, &t[IMAGE], false) : PLAIT_OK;
}

const kernel_kind convolution_kind = {takes, compile, prepare, run_layer, release_prepared};
