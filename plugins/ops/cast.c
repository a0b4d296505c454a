/* Conversions between dtypes. A Cast among those that can be computed in is an expression. One to
 * or from strings or a narrow format expands to plait.Convert, which goes element by element. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/lines.h"
#include "sdk/op/contents.h"
#include "sdk/op/rules.h"

#define ROUND_MODES "up down nearest"
enum { ROUND_UP, ROUND_DOWN, ROUND_NEAREST };

/* ---- Numbers */

typedef struct {
    const plait_tensor *from, *to;
    bool saturates;
    int32_t round_mode;
} conversion;

static bool is_whole(plait_dtype dtype) {
    return dtype != PLAIT_STRING && !plait_is_fractional(dtype);
}

/* The power of two that float8e8m0 takes for a number, whose sign it cannot hold. */
static double as_power(double number, int32_t round_mode) {
    int exponent;
    double fraction = frexp(fabs(number), &exponent);
    if (round_mode == ROUND_NEAREST || fraction == 0 || !isfinite(number))
        return fabs(number);
    return ldexp(round_mode == ROUND_UP && fraction > 0.5 ? 1 : 0.5, exponent);
}

/* ONNX leaves a float that is out of range open, and its evaluator makes it 0. */
static double as_narrow_integer(plait_dtype dtype, double number) {
    double whole = trunc(number);
    return plait_narrow_to_double(dtype, plait_narrow_from(dtype, whole, true)) == whole ? whole
                                                                                         : 0;
}

static void store_number(const conversion *c, int64_t index, double number) {
    plait_dtype dtype = c->to->dtype;
    if (dtype == PLAIT_F8E8M0)
        number = as_power(number, c->round_mode);
    if (plait_is_narrow_integer(dtype))
        number = as_narrow_integer(dtype, number);
    if (plait_is_narrow(dtype))
        ((uint8_t *)c->to->data)[index] = plait_narrow_from(dtype, number, c->saturates);
    else
        plait_store_double(dtype, c->to->data, index, number);
}

enum { PART_ELEMENTS = 4096 };

static void convert_part(const void *job, int64_t part, plait_wide *scratch) {
    const conversion *c = job;
    const plait_tensor *from = c->from, *to = c->to;
    bool wraps = is_whole(from->dtype) && is_whole(to->dtype);
    int64_t end = PLAIT_MIN((part + 1) * PART_ELEMENTS, plait_tensor_count(to));
    for (int64_t i = part * PART_ELEMENTS; i < end; i++)
        if (wraps)
            plait_store_int(to->dtype, to->data, i, plait_integer_at(from, i));
        else
            store_number(c, i, plait_number_at(from, i));
}

/* ---- Strings */

/* Whether a number was read from the text, and only blanks follow it. */
static bool ends_at(const char *text, const char *end) {
    bool found = end > text;
    while (isspace((unsigned char)*end))
        end++;
    return found && !*end;
}

/* An integer is read as one, since a double would lose digits. */
static plait_status parse_number(const conversion *c, int64_t index, const char *text) {
    char *end;
    errno = 0;
    int64_t whole = strchr(text, '-') ? strtoll(text, &end, 10) : (int64_t)strtoull(text, &end, 10);
    if (is_whole(c->to->dtype) && ends_at(text, end)) {
        plait_store_int(c->to->dtype, c->to->data, index, whole);
        return errno ? PLAIT_FAIL("the integer %.40s does not fit in 64 bits", text) : PLAIT_OK;
    }
    store_number(c, index, strtod(text, &end));
    return ends_at(text, end) ? PLAIT_OK : PLAIT_FAIL("the string \"%.40s\" is not a number", text);
}

typedef char number_text[sizeof "-9223372036854775808"];

/* A float has the 8 digits that ONNX Runtime gives it. */
static void print_number(number_text text, const plait_tensor *from, int64_t index) {
    double number = plait_number_at(from, index);
    if (is_whole(from->dtype))
        snprintf(text, sizeof(number_text), from->dtype == PLAIT_U64 ? "%" PRIu64 : "%" PRId64,
                 plait_integer_at(from, index));
    else if (isfinite(number))
        snprintf(text, sizeof(number_text), "%.8g", number);
    else
        snprintf(text, sizeof(number_text), "%s",
                 isnan(number) ? "NaN"
                 : number > 0  ? "INF"
                               : "-INF");
}

static plait_status print_numbers(const plait_run *run, int64_t count) {
    const char **strings = run->outputs[0]->data;
    number_text *texts = run->keep(run, count * sizeof *texts);
    for (int64_t i = 0; texts && i < count; i++) {
        print_number(texts[i], run->inputs[0], i);
        strings[i] = texts[i];
    }
    return texts ? PLAIT_OK : PLAIT_FAILED;
}

static plait_status convert_run(const plait_run *run) {
    conversion c = {run->inputs[0], run->outputs[0], plait_attr_int(run->node, "saturate"),
                    choice_of(run->node, "round_mode", ROUND_MODES)};
    int64_t count = plait_tensor_count(c.to);
    if (c.from->dtype == c.to->dtype) {
        plait_copy(c.to, c.from);
        return PLAIT_OK;
    }
    if (c.to->dtype == PLAIT_STRING)
        return print_numbers(run, count);
    if (c.from->dtype != PLAIT_STRING)
        return for_each_line(plait_ceil_div(count, PART_ELEMENTS), PART_ELEMENTS, 0, convert_part,
                             &c);
    for (int64_t i = 0; i < count; i++)
        PLAIT_TRY(parse_number(&c, i, ((const char *const *)c.from->data)[i]));
    return PLAIT_OK;
}

/* ---- Cast and CastLike */

/* Output 0 has the shape of input 0, and the dtype in the attribute "to". Both are in the set. */
static plait_status change_dtype(const plait_shape *call, uint32_t set) {
    PLAIT_TRY(keep_shape(call, set));
    return need_dtype_attr(call->node, "to", set, &call->outputs[0]->dtype);
}

static plait_status convert_shape(const plait_shape *call) {
    PLAIT_TRY(need_choice(call->node, "round_mode", ROUND_MODES));
    return change_dtype(call, PLAIT_ANY_SET);
}

static plait_status cast_shape(const plait_shape *call) {
    PLAIT_TRY(convert_shape(call));
    compute_contents(call);
    return PLAIT_OK;
}

static plait_status cast(const plait_node *node, plait_expr *expr) {
    return plait_term_result(node, plait_term_raw_input(node, expr, 0));
}

static plait_status cast_expand(plait_node *node, plait_value **results) {
    plait_value *x = host->node_input(node, 0);
    if (plait_is_computable(dtype_of(x)) && plait_is_computable(plait_output_type(node, 0)->dtype))
        return PLAIT_DECLINED;
    results[0] = PLAIT_BUILD(plait_builder_at(node), "plait.Convert", host->node_attrs(node), x);
    return results[0] ? PLAIT_OK : PLAIT_FAILED;
}

static plait_status cast_like(plait_builder b, const plait_attr *attrs, plait_value *const *inputs,
                              plait_value **results) {
    const plait_attr *saturate = plait_attr_find(attrs, "saturate");
    const plait_attr *round_mode = plait_attr_find(attrs, "round_mode");
    if (!dtype_of(inputs[1]) || host->value_type(inputs[1])->kind != PLAIT_TENSOR)
        return PLAIT_DECLINED;
    attrs = PLAIT_ATTRS(PLAIT_INT("to", dtype_of(inputs[1])),
                        saturate ? *saturate : (plait_attr)PLAIT_INT("saturate", 1),
                        round_mode ? *round_mode : (plait_attr){0});
    results[0] = PLAIT_BUILD(b, "Cast", attrs, inputs[0]);
    return host->graph_status(b.graph);
}

static plait_status cast_like_upgrade(plait_graph *graph, const plait_node_spec *old, int32_t opset,
                                      plait_value **results) {
    if (old->n_inputs != 2 || old->n_outputs != 1)
        return PLAIT_DECLINED;
    return cast_like((plait_builder){graph, old->origin, old->name}, old->attrs, old->inputs,
                     results);
}

static plait_status cast_like_shape(const plait_shape *call) {
    PLAIT_TRY(keep_shape(call, PLAIT_ANY_SET));
    call->outputs[0]->dtype = call->inputs[1]->dtype;
    return plait_need_dtype(call, 1, PLAIT_ANY_SET);
}

static plait_status cast_like_expand(plait_node *node, plait_value **results) {
    plait_value *inputs[] = {host->node_input(node, 0), host->node_input(node, 1)};
    return cast_like(plait_builder_at(node), host->node_attrs(node), inputs, results);
}

/* ---- BitCast */

static plait_status bit_cast_shape(const plait_shape *call) {
    PLAIT_TRY(change_dtype(call, PLAIT_COMPUTABLE_SET | PLAIT_NARROW_SET));
    plait_dtype from = call->inputs[0]->dtype, to = call->outputs[0]->dtype;
    if (from && plait_dtype_bits(from) != plait_dtype_bits(to))
        return PLAIT_FAIL("the bits of %s do not make a %s", plait_dtype_name(from),
                          plait_dtype_name(to));
    return PLAIT_OK;
}

/* Any byte but 0 makes a true. */
static plait_status bit_cast_run(const plait_run *run) {
    const plait_tensor *out = run->outputs[0];
    plait_tensor bits = *run->inputs[0];
    bits.dtype = out->dtype;
    plait_copy(out, &bits);
    for (int64_t i = 0; out->dtype == PLAIT_BOOL && i < plait_tensor_count(out); i++)
        ((uint8_t *)out->data)[i] = ((uint8_t *)out->data)[i] != 0;
    return PLAIT_OK;
}

/* These concern only 8-bit floats. */
#define FLOAT8_ATTRS PLAIT_INT("saturate", 1), PLAIT_STRING("round_mode", "up")
#define CAST_ATTRS PLAIT_ATTRS(PLAIT_REQUIRED(INT, "to"), FLOAT8_ATTRS)

const plait_op cast_ops[] = {
    PLAIT_OP("Cast", 1, 1, .attrs = CAST_ATTRS, .shape = cast_shape, .reverse = reverse_shape,
             .expr = cast, .expand = cast_expand),
    PLAIT_OP("Convert", 1, 1, .domain = "plait", .attrs = CAST_ATTRS, .shape = convert_shape,
             .run = convert_run),
    PLAIT_OP("CastLike", 2, 2, .attrs = PLAIT_ATTRS(FLOAT8_ATTRS), .upgrade = cast_like_upgrade,
             .shape = cast_like_shape, .reverse = reverse_shape, .expand = cast_like_expand),
    PLAIT_OP("BitCast", 1, 1, .attrs = PLAIT_ATTRS(PLAIT_REQUIRED(INT, "to")),
             .shape = bit_cast_shape, .reverse = reverse_shape, .run = bit_cast_run,
             .gradient = no_gradient),
    {0},
};
