/* Sparse initializers and inputs. */
#include <inttypes.h>
#include <string.h>

#include "plugins/onnx/reader.h"
#include "sdk/sparse/csr.h"

static plait_status build_csr(plait_graph *graph, const char *name, plait_value *const *arrays,
                              const int64_t *sizes, plait_value **value) {
    PLAIT_TRY(host->graph_status(graph));
    *value = plait_build((plait_builder){.graph = graph, .name = name}, "plait.CSR",
                         PLAIT_ATTRS(PLAIT_INTS("sizes", sizes, 2)), arrays, PLAIT_CSR_ARRAYS);
    return *value ? host->value_set_name(*value, name) : PLAIT_FAILED;
}

/* ---- Initializers */

typedef struct {
    plait_tensor values, dense; /* the second has no data */
    int32_t values_mode;
    int64_t *places; /* of each value, in the dense tensor's row-major order */
} sparse_tensor;

/* An index is a place, or a tuple with a position along each axis. */
static plait_status find_places(const plait_tensor *indices, const sparse_tensor *s) {
    int32_t length = indices->rank == 1 ? 1 : s->dense.rank;
    for (int64_t i = 0; i < s->values.dims[0]; i++) {
        for (int32_t axis = 0; axis < length; axis++) {
            int64_t index = plait_load_int(indices->dtype, indices->data, i * length + axis);
            int64_t size = indices->rank == 1 ? plait_tensor_count(&s->dense) : s->dense.dims[axis];
            if (index < 0 || index >= size)
                return PLAIT_FAIL("value %" PRId64 " has the index %" PRId64 ", outside %s", i,
                                  index, plait_tensor_text(&s->dense).text);
            s->places[i] = s->places[i] * size + index;
        }
        if (i > 0 && s->places[i] <= s->places[i - 1])
            return PLAIT_FAIL("its indices must rise, and that of value %" PRId64 " does not", i);
    }
    return PLAIT_OK;
}

static plait_status read_sparse(reader *r, const tensor_proto *proto, sparse_tensor *s) {
    PLAIT_TRY(read_tensor(r, proto, &s->values, &s->values_mode));
    if (!plait_is_computable(proto->dtype))
        return PLAIT_FAIL("a tensor of %s cannot be sparse", plait_dtype_name(proto->dtype));
    PLAIT_TRY(plait_check_sizes(proto->dtype, proto->dense_dims.count, proto->dense_dims.at));
    s->dense = plait_tensor_make(proto->dtype, proto->dense_dims.count, proto->dense_dims.at, NULL);
    if (s->values.rank != 1)
        return PLAIT_FAIL("its values are %s, not a vector", plait_tensor_text(&s->values).text);
    int64_t count = s->values.dims[0];
    if (!(s->places = PLAIT_NEW(r->arena, int64_t, count)))
        return PLAIT_FAILED;
    if (!proto->indices)
        return count == 0 ? PLAIT_OK : PLAIT_FAIL("it has no indices");
    plait_tensor indices;
    PLAIT_TRY(read_tensor(r, proto->indices, &indices, &(int32_t){0}));
    bool is_tuples = indices.rank == 2 && indices.dims[1] == s->dense.rank;
    if (indices.dtype != PLAIT_I64 || (indices.rank != 1 && !is_tuples) || indices.dims[0] != count)
        return PLAIT_FAIL("its indices are %s, but must be int64[%" PRId64 "] or int64[%" PRId64
                          ",%d]",
                          plait_tensor_text(&indices).text, count, count, s->dense.rank);
    return find_places(&indices, s);
}

static plait_value *dense_constant(plait_graph *graph, const char *name, sparse_tensor *s) {
    size_t item = plait_dtype_bytes(s->dense.dtype);
    char *data = s->dense.data = host->allocate(plait_tensor_bytes(&s->dense));
    if (!data)
        return NULL;
    memset(data, 0, plait_tensor_bytes(&s->dense));
    for (int64_t i = 0; i < s->values.dims[0]; i++)
        memcpy(data + s->places[i] * item, (const char *)s->values.data + i * item, item);
    return host->graph_add_constant(graph, name, &s->dense, PLAIT_DATA_ADOPT);
}

static plait_status csr_constant(reader *r, plait_graph *graph, const char *name,
                                 const sparse_tensor *s, plait_value **value) {
    int64_t count = s->values.dims[0], rows = s->dense.dims[0], columns = s->dense.dims[1];
    plait_tensor indices =
        plait_tensor_make(columns <= INT32_MAX ? PLAIT_I32 : PLAIT_I64, 1, &count, NULL);
    int64_t *starts = PLAIT_NEW(r->arena, int64_t, rows + 1);
    if (!starts ||
        !(indices.data = plait_arena_allocate(r->arena, 1, plait_tensor_bytes(&indices))))
        return PLAIT_FAILED;
    for (int64_t i = 0; i < count; i++) {
        plait_store_int(indices.dtype, indices.data, i, s->places[i] % columns);
        starts[s->places[i] / columns + 1]++;
    }
    for (int64_t row = 0; row < rows; row++)
        starts[row + 1] += starts[row];
    plait_tensor indptr = plait_tensor_make(PLAIT_I64, 1, &(int64_t){rows + 1}, starts);
    plait_value *arrays[] = {host->graph_add_constant(graph, NULL, &s->values, s->values_mode),
                             host->graph_add_constant(graph, NULL, &indices, PLAIT_DATA_COPY),
                             host->graph_add_constant(graph, NULL, &indptr, PLAIT_DATA_COPY),
                             plait_build_ints((plait_builder){graph}, s->dense.dims, 2)};
    return build_csr(graph, name, arrays, s->dense.dims, value);
}

plait_status add_sparse_constant(reader *r, plait_graph *graph, const char *name,
                                 const tensor_proto *proto, plait_value **value) {
    sparse_tensor s;
    PLAIT_TRY(read_sparse(r, proto, &s));
    if (s.dense.rank == 2 && plait_is_float(s.dense.dtype))
        return csr_constant(r, graph, name, &s, value);
    *value = dense_constant(graph, name, &s);
    return *value ? PLAIT_OK : PLAIT_FAILED;
}

/* ---- Inputs */

plait_status add_sparse_input(reader *r, plait_graph *graph, const char *name,
                              const plait_type *type, plait_value **value) {
    if (type->rank >= 0 && type->rank != 2)
        return PLAIT_FAIL("it has %d axes, and only a matrix can be sparse", type->rank);
    int64_t sizes[2];
    for (int32_t axis = 0; axis < 2; axis++)
        sizes[axis] =
            type->rank > 0 && plait_dim_is_number(type->dims[axis]) ? type->dims[axis] : -1;
    plait_value *arrays[PLAIT_CSR_ARRAYS];
    for (int32_t array = 0; array < PLAIT_CSR_ARRAYS; array++) {
        const char *full = plait_format(r->arena, "%s%s", name, plait_csr_suffixes[array]);
        if (!full)
            return PLAIT_FAILED;

        plait_type vector = PLAIT_UNKNOWN_TYPE;
        vector.dtype = array == PLAIT_CSR_DATA ? type->dtype : PLAIT_DTYPE_UNKNOWN;
        vector.rank = 1;
        vector.dims[0] = array == PLAIT_CSR_SHAPE ? 2 : PLAIT_DIM_UNKNOWN;
        arrays[array] = host->graph_add_input(graph, full, &vector);
    }
    return build_csr(graph, name, arrays, sizes, value);
}
