#include "tools/check/sample.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "sdk/base/copy.h"
#include "tools/difference.h"

enum {
    GUARD_BYTES = 1024,
    AROUND_INPUTS = 0xFF,  /* a NaN in every float format, which spoils whatever reads it */
    AROUND_OUTPUTS = 0x7B, /* a huge number in every format, so an unwritten element is wrong */
    UNLETTERED_SIZE = 5,
    MOVED_ELEMENTS = 3
};

static plait_status guard(plait_arena *arena, size_t length, int fill, plait_guarded *memory) {
    *memory = (plait_guarded){plait_allocate_data(arena, length + 2 * GUARD_BYTES), length};
    if (!memory->bytes)
        return PLAIT_FAILED;
    memset(memory->bytes, fill, length + 2 * GUARD_BYTES);
    return PLAIT_OK;
}

static uint64_t hash_of(const plait_guarded *memory) {
    return plait_hash(memory->bytes, memory->length + 2 * GUARD_BYTES, 0);
}

/* ---- Inputs */

static int64_t size_of(plait_model *model, plait_dim dim, const plait_case *test, int32_t number) {
    if (PLAIT_DIM_IS_NUMBER(dim))
        return dim;
    const char *name = plait_model_dim_name(model, dim);
    if (!name || !isupper(name[0]) || name[1])
        return UNLETTERED_SIZE;
    int64_t size = test->sizes[name[0] - 'A'];
    return number % 2 ? size + number : size / (number + 1);
}

/* Floats are from -2 to 2. Steps of 1/64 are exact in every format, and make ties and zeros, at
 * which finite differences would mislead. */
static double draw_number(plait_dtype dtype, const plait_case *test, uint64_t *random) {
    if (dtype == PLAIT_BOOL)
        return (double)plait_draw(random, 2);
    if (!plait_is_float(dtype))
        return (double)plait_draw(random, 9) - (plait_is_signed(dtype) ? 4 : 0);
    int64_t steps = plait_holds(test->conditions, PLAIT_DIFFERENCES) ? 1 << 20 : 64;
    return (double)(plait_draw(random, 4 * steps + 1) - 2 * steps) / (double)steps;
}

/* Few enough elements are special that most results stay finite. */
static void fill(const plait_tensor *tensor, const plait_case *test, bool with_specials,
                 uint64_t *random) {
    static const double specials[] = {-0.0, -INFINITY, INFINITY, NAN};
    int64_t count = plait_tensor_count(tensor);
    for (int64_t i = 0; i < count; i++)
        plait_store_double(tensor->dtype, tensor->data, i,
                           draw_number(tensor->dtype, test, random));
    for (int32_t i = 0; with_specials && count && i < PLAIT_COUNT(specials); i++)
        plait_store_double(tensor->dtype, tensor->data, plait_draw(random, count), specials[i]);
}

/* Channels-last or column-major, with gaps, or backwards; in memory for twice its elements. */
static void scatter(plait_tensor *tensor, uint64_t *random) {
    int64_t way = plait_draw(random, 3), count = plait_tensor_count(tensor);
    if (way == 0 && tensor->rank >= 2) {
        plait_set_order(tensor, tensor->rank > 2 ? plait_channels_last(tensor->rank)
                                                 : plait_order_make(2, (int32_t[]){1, 0}));
        return;
    }
    for (int32_t axis = 0; axis < tensor->rank; axis++)
        tensor->strides[axis] *= way == 1 ? 2 : -1;
    if (way != 1 && count)
        tensor->data = (char *)tensor->data + (count - 1) * plait_dtype_bytes(tensor->dtype);
}

static plait_status make_input(plait_arena *arena, plait_model *model, const plait_case *test,
                               int32_t number, int32_t index, plait_sample *sample) {
    const plait_type *type = plait_model_input_type(model, index);
    const char *name = plait_model_input_name(model, index);
    if (type->rank < 0 || !plait_is_computable(type->dtype))
        return PLAIT_FAIL("the input '%s' needs a rank and a numeric dtype", name);
    int64_t dims[PLAIT_MAX_RANK];
    for (int32_t axis = 0; axis < type->rank; axis++)
        dims[axis] = size_of(model, type->dims[axis], test, number);
    PLAIT_TRY(plait_check_sizes(type->dtype, type->rank, dims));
    plait_tensor dense = plait_tensor_make(type->dtype, type->rank, dims, NULL);
    plait_tensor *input = plait_arena_copy(arena, &dense, 1, sizeof dense);
    if (!input || !(dense.data = plait_allocate_data(arena, plait_tensor_bytes(&dense))))
        return PLAIT_FAILED;

    /* A weight stays finite, since a kernel may multiply it by padding or leave that out. */
    uint64_t random = plait_hash(name, strlen(name), test->seed + number);
    bool is_special = plait_holds(test->conditions, PLAIT_SPECIAL) && !strchr("uvw", *name);
    fill(&dense, test, is_special && plait_is_float(type->dtype), &random);
    bool is_strided = plait_holds(test->conditions, PLAIT_STRIDED);
    plait_guarded *memory = &sample->input_memory[index];
    PLAIT_TRY(guard(arena, plait_tensor_bytes(&dense) << is_strided, AROUND_INPUTS, memory));
    input->data = memory->bytes + GUARD_BYTES;
    if (is_strided)
        scatter(input, &random);
    plait_copy(input, &dense);
    memory->hash = hash_of(memory);
    sample->inputs[index] = input;
    return PLAIT_OK;
}

/* ---- Outputs */

static plait_status run(plait_model *model, const plait_sample *sample) {
    return plait_model_run(
        model, &(plait_call){sizeof(plait_call), sample->inputs, sample->outputs, .seed = 1});
}

/* Moves what the reference has left in `got` to `wanted`, and puts guarded memory in its place. */
static plait_status keep_output(plait_arena *arena, plait_sample *sample, int32_t index) {
    plait_named_tensor *got = &sample->got.at[index], wanted = *got;
    if (plait_is_pointer(got->tensor.dtype))
        return PLAIT_FAIL("the output '%s' does not hold numbers", got->name);
    size_t bytes = plait_tensor_bytes(&got->tensor);
    if (!(wanted.tensor.data = plait_allocate_data(arena, bytes)))
        return PLAIT_FAILED;
    plait_copy(&wanted.tensor, &got->tensor);
    PLAIT_TRY(PLAIT_PUSH(arena, sample->wanted, wanted));
    PLAIT_TRY(guard(arena, bytes, AROUND_OUTPUTS, &sample->output_memory[index]));
    got->tensor.data = sample->output_memory[index].bytes + GUARD_BYTES;
    return PLAIT_OK;
}

plait_status plait_make_sample(plait_arena *arena, plait_model *reference, const plait_case *test,
                               int32_t number, plait_sample *sample) {
    int32_t n_inputs = plait_model_input_count(reference);
    int32_t n_outputs = plait_model_output_count(reference);
    *sample = (plait_sample){.n_inputs = n_inputs,
                             .inputs = PLAIT_NEW(arena, const plait_tensor *, n_inputs),
                             .input_memory = PLAIT_NEW(arena, plait_guarded, n_inputs),
                             .output_memory = PLAIT_NEW(arena, plait_guarded, n_outputs),
                             .got = {PLAIT_NEW(arena, plait_named_tensor, n_outputs), n_outputs},
                             .outputs = PLAIT_NEW(arena, plait_tensor *, n_outputs)};
    if (!sample->inputs || !sample->input_memory || !sample->output_memory || !sample->got.at ||
        !sample->outputs)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < n_inputs; i++)
        PLAIT_TRY(make_input(arena, reference, test, number, i, sample));
    for (int32_t i = 0; i < n_outputs; i++) {
        sample->got.at[i] =
            (plait_named_tensor){plait_model_output_name(reference, i), {sizeof(plait_tensor)}};
        sample->outputs[i] = &sample->got.at[i].tensor;
    }
    PLAIT_TRY(run(reference, sample));
    plait_status status = PLAIT_OK;
    for (int32_t i = 0; i < n_outputs; i++) {
        void *allocated = sample->outputs[i]->data;
        status = status == PLAIT_OK ? keep_output(arena, sample, i) : status;
        plait_free(allocated);
    }
    return status;
}

/* ---- Ruling */

static void check_guards(const plait_guarded *memory, const char *name, plait_ruling *ruling) {
    const unsigned char *start = memory->bytes + GUARD_BYTES, *end = start + memory->length;
    for (int32_t i = 0; i < GUARD_BYTES; i++)
        if (end[i] != AROUND_OUTPUTS || start[-1 - i] != AROUND_OUTPUTS)
            plait_rule(ruling, PLAIT_STRAY_WRITE, "byte %d %s of the output '%s' was written",
                       i + 1, end[i] != AROUND_OUTPUTS ? "past the end" : "before the start", name);
}

/* The inputs are of about size 1, so a result that cancels to far less is held to that scale. */
static void check_results(const plait_sample *sample, double tolerance, plait_ruling *ruling) {
    for (int32_t i = 0; i < sample->wanted.count; i++) {
        plait_named_tensors got = {&sample->got.at[i], 1}, wanted = {&sample->wanted.at[i], 1};
        plait_difference apart = plait_largest_difference(&got, &wanted, false);
        if (apart.relative > tolerance && apart.absolute > tolerance)
            plait_rule(ruling, PLAIT_WRONG_RESULT, "in the output '%s', %s: %s", got.at->name,
                       plait_tensor_text(&got.at->tensor).text, plait_difference_text(&apart).text);
    }
}

void plait_try_sample(plait_model *model, plait_sample *sample, double tolerance,
                      plait_ruling *ruling) {
    for (int32_t i = 0; i < sample->got.count; i++)
        memset(sample->outputs[i]->data, AROUND_OUTPUTS, sample->output_memory[i].length);
    if (run(model, sample) != PLAIT_OK)
        plait_rule(ruling, PLAIT_FAILURE, "%s", plait_last_error());
    for (int32_t i = 0; i < sample->got.count; i++)
        check_guards(&sample->output_memory[i], sample->got.at[i].name, ruling);
    for (int32_t i = 0; i < sample->n_inputs; i++)
        if (hash_of(&sample->input_memory[i]) != sample->input_memory[i].hash)
            plait_rule(ruling, PLAIT_STRAY_WRITE, "the input '%s' was written to",
                       plait_model_input_name(model, i));
    check_results(sample, tolerance, ruling);
}

/* ---- Finite differences */

/* Of the first output's sum, as one element of a row-major input moves by about `step`. NaN if the
 * run fails. `noise` grows by what rounding may account for. */
static double slope(plait_model *model, plait_sample *sample, const plait_tensor *x,
                    int64_t element, double step, double *noise) {
    double from = plait_load_double(x->dtype, x->data, element);
    plait_store_double(x->dtype, x->data, element, from + step);
    step = plait_load_double(x->dtype, x->data, element) - from;
    double change = run(model, sample) == PLAIT_OK ? 0 : NAN;
    plait_store_double(x->dtype, x->data, element, from);
    const plait_tensor *before = &sample->wanted.at[0].tensor, *after = sample->outputs[0];
    double largest = 0, moving = 0;
    for (int64_t i = 0; i < plait_tensor_count(before); i++) {
        double old = plait_load_double(before->dtype, before->data, i);
        double moved = plait_load_double(before->dtype, after->data, i) - old;
        change += moved;
        largest = fmax(largest, fabs(old)); /* it may be too large to show the step at all */
        moving += moved != 0 ? fabs(old) + 1 : 0;
    }
    *noise += 4 * FLT_EPSILON * fmax(largest, moving) / fabs(step);
    return change / step;
}

/* A right gradient lies between the slopes to either side, even at a kink; where those are far
 * apart, it may lie as far again outside. */
static void check_gradient(plait_model *model, plait_sample *sample, const plait_tensor *x,
                           const plait_named_tensor *gradient, plait_ruling *ruling) {
    int64_t count = plait_tensor_count(x);
    double step = x->dtype == PLAIT_F64 ? 1e-4 : 1e-3;
    for (int64_t i = 0; i < PLAIT_MIN(count, MOVED_ELEMENTS); i++) {
        int64_t element = i * (count - 1) / PLAIT_MAX(PLAIT_MIN(count, MOVED_ELEMENTS) - 1, 1);
        double noise = 0, left = slope(model, sample, x, element, -step, &noise);
        double right = slope(model, sample, x, element, step, &noise), mean = (left + right) / 2;
        double given = plait_load_double(x->dtype, gradient->tensor.data, element);
        if (fabs(given - mean) > 2 * fabs(left - right) + noise + 1e-2 * (1 + fabs(mean)))
            plait_rule(ruling, PLAIT_WRONG_GRADIENT,
                       "element %" PRId64 " of '%s' is %.6g, and finite differences give %.6g",
                       element, gradient->name, given, mean);
    }
}

void plait_try_differences(plait_model *reference, plait_sample *sample, plait_ruling *ruling) {
    for (int32_t i = 1; i < sample->wanted.count; i++)
        for (int32_t k = 0; k < sample->n_inputs; k++) {
            const plait_named_tensor *output = &sample->wanted.at[i];
            const plait_tensor *x = sample->inputs[k];
            if (*output->name == 'd' &&
                strcmp(output->name + 1, plait_model_input_name(reference, k)) == 0 &&
                x->dtype == output->tensor.dtype && plait_same_layout(x, &output->tensor))
                check_gradient(reference, sample, x, output, ruling);
        }
}
