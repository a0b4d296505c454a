#include "kernel/text/literals.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "kernel/text/text.h"

bool at_integer(const lexer *l) {
    return l->kind == TOKEN_NUMBER && l->text[strspn(l->text, "-0123456789")] == '\0';
}

/* A uint64 keeps its bits. */
static int64_t parse_integer_of(lexer *l, plait_dtype dtype) {
    char *end;
    errno = 0;
    int64_t number =
        dtype == PLAIT_U64 ? (int64_t)strtoull(l->text, &end, 10) : strtoll(l->text, &end, 10);
    int64_t stored;
    plait_store_int(dtype, &stored, 0, number);
    if (!at_integer(l) || *end)
        lexer_expected(l, "an integer");
    else if (errno || plait_load_int(dtype, &stored, 0) != number ||
             (dtype == PLAIT_U64 && *l->text == '-'))
        lexer_expected(l, "an integer that its dtype can hold");
    lexer_advance(l);
    return number;
}

int64_t parse_integer(lexer *l) {
    return parse_integer_of(l, PLAIT_I64);
}

double parse_float(lexer *l) {
    char *end;
    double number = strtod(l->text, &end);
    if (l->kind == TOKEN_STRING || end == l->text || *end)
        lexer_expected(l, "a number");
    lexer_advance(l);
    return number;
}

static bool accept_among(lexer *l, const char *const *words, int32_t count, int32_t *which) {
    for (int32_t i = 0; i < count; i++)
        if (words[i] && lexer_accept(l, words[i])) {
            *which = i;
            return true;
        }
    return false;
}

bool at_type(const lexer *l) {
    return l->kind == TOKEN_WORD && *l->rest == '[';
}

static plait_dim parse_dim(lexer *l, plait_graph *graph) {
    if (lexer_accept(l, "?"))
        return PLAIT_DIM_UNKNOWN;
    if (l->kind == TOKEN_NUMBER)
        return parse_integer(l);
    return symbols_leaf(&graph->family->symbols, lexer_name(l));
}

plait_type parse_type(lexer *l, plait_graph *graph) {
    plait_type type = PLAIT_UNKNOWN_TYPE;
    accept_among(l, kind_words, PLAIT_COUNT(kind_words), &type.kind);
    accept_among(l, storage_words, PLAIT_COUNT(storage_words), &type.storage);
    if (!lexer_is(l, "?") && !(type.dtype = plait_dtype_named(l->text)))
        lexer_expected(l, "a dtype");
    lexer_advance(l);
    lexer_expect(l, "[");
    if (lexer_accept(l, "...")) {
        lexer_expect(l, "]");
        return type;
    }
    for (type.rank = 0; lexer_more(l, "]", type.rank); type.rank++) {
        if (type.rank == PLAIT_MAX_RANK) {
            lexer_expected(l, "a rank within the limit");
            break;
        }
        type.dims[type.rank] = parse_dim(l, graph);
    }
    return type;
}

static void fill_randomly(const plait_tensor *tensor, uint64_t seed) {
    for (int64_t i = 0; i < plait_tensor_count(tensor); i++) {
        uint64_t bits = plait_hash(&i, sizeof i, seed);
        if (plait_is_fractional(tensor->dtype))
            plait_store_double(tensor->dtype, tensor->data, i, (double)(bits >> 11) * 0x1p-52 - 1);
        else
            plait_store_int(tensor->dtype, tensor->data, i, (int64_t)(bits & 1));
    }
}

static void parse_elements(lexer *l, const plait_tensor *tensor) {
    int64_t wanted = plait_tensor_count(tensor);
    int64_t count = 0;
    lexer_expect(l, "{");
    for (; lexer_more(l, "}", count); count++) {
        if (count >= PLAIT_MAX(wanted, 1))
            lexer_expected(l, "no more elements");
        else if (tensor->dtype == PLAIT_STRING)
            ((const char **)tensor->data)[count] = lexer_name(l);
        else if (plait_is_fractional(tensor->dtype))
            plait_store_double(tensor->dtype, tensor->data, count, parse_float(l));
        else
            plait_store_int(tensor->dtype, tensor->data, count, parse_integer_of(l, tensor->dtype));
    }
    if (count != wanted && count != 1)
        lexer_expected(l, "one element or all of them before this");
    size_t item = plait_dtype_bytes(tensor->dtype);
    for (int64_t i = 1; count == 1 && i < wanted; i++)
        memcpy((char *)tensor->data + i * item, tensor->data, item);
}

plait_tensor parse_tensor(lexer *l, plait_graph *graph) {
    plait_type type = parse_type(l, graph);
    if (!plait_type_is_fixed(&type) || type.kind != PLAIT_TENSOR)
        lexer_expected(l, "a constant's type, with numbers for sizes, before this");
    if (l->failed ||
        !lexer_require(l, plait_check_sizes(type.dtype, type.rank, type.dims) == PLAIT_OK))
        return (plait_tensor){0};
    plait_tensor tensor = plait_tensor_make(type.dtype, type.rank, type.dims, NULL);
    tensor.data = plait_arena_allocate(l->arena, 1, plait_tensor_bytes(&tensor) + sizeof(uint64_t));
    if (!lexer_require(l, tensor.data != NULL) || !tensor.data)
        return tensor;
    if (type.dtype != PLAIT_STRING && lexer_accept(l, "random"))
        fill_randomly(&tensor, plait_hash(l->rest, strnlen(l->rest, 256), graph->value_limit));
    else
        parse_elements(l, &tensor);
    return tensor;
}
