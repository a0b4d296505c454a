#include "kernel/graph/symbols.h"

#include <inttypes.h>
#include <string.h>

#define UNKNOWN PLAIT_DIM_UNKNOWN

enum { LEAF = -1, MAX_FACTORS = 6, DESCRIBED_DEPTH = 3 };

/* A product is a coefficient times sorted factors, none a number or a product. Any other operation
 * has two operands; a sum keeps its number, if it has one, second. No padding: forms are keys. */
typedef struct {
    int32_t op;
    int32_t count;
    int64_t coefficient;
    plait_dim operands[MAX_FACTORS];
} form;

struct symbol {
    form form;
    plait_dim self, hint;
    const char *name;
    bool never_negative, pinned;
};

static struct symbol *symbol_of(const symbols *table, plait_dim dim) {
    uint64_t index = (uint64_t)dim - (uint64_t)UNKNOWN - 1;
    return index < (uint64_t)table->all.count ? table->all.at[index] : NULL;
}

static const form *form_with(const symbols *table, plait_dim dim, int32_t op) {
    const struct symbol *symbol = symbol_of(table, dim);
    return symbol && symbol->form.op == op ? &symbol->form : NULL;
}

/* ---- Numbers and hints */

static plait_dim fold(int32_t op, plait_dim a, plait_dim b) {
    if (a == UNKNOWN || b == UNKNOWN)
        return UNKNOWN;
    int64_t result = 0;
    bool failed = false;
    switch (op) {
    case PLAIT_DIM_ADD:
        failed = __builtin_add_overflow(a, b, &result);
        break;
    case PLAIT_DIM_SUB:
        failed = __builtin_sub_overflow(a, b, &result);
        break;
    case PLAIT_DIM_MUL:
        failed = __builtin_mul_overflow(a, b, &result);
        break;
    case PLAIT_DIM_DIV:
        failed = b == 0 || (a == INT64_MIN && b == -1);
        result = failed ? 0 : a / b - (a % b != 0 && (a < 0) != (b < 0));
        break;
    case PLAIT_DIM_MIN:
        return PLAIT_MIN(a, b);
    case PLAIT_DIM_MAX:
        return PLAIT_MAX(a, b);
    default:
        return a == b || b == 1 ? a : a == 1 ? b : UNKNOWN;
    }
    return failed || !plait_dim_is_number(result) ? UNKNOWN : result;
}

plait_dim symbols_hint(const symbols *table, plait_dim dim) {
    const struct symbol *symbol = symbol_of(table, dim);
    return symbol ? symbol->hint : dim;
}

static plait_dim hint_of(const symbols *table, const form *f) {
    bool product = f->op == PLAIT_DIM_MUL;
    plait_dim hint = product ? f->coefficient : symbols_hint(table, f->operands[0]);
    for (int32_t i = product ? 0 : 1; i < f->count; i++)
        hint = fold(f->op, hint, symbols_hint(table, f->operands[i]));
    return hint;
}

void symbols_set_hint(symbols *table, plait_dim leaf, int64_t hint) {
    if (form_with(table, leaf, LEAF))
        symbol_of(table, leaf)->hint = hint;
}

void symbols_spread_hints(symbols *table) {
    for (int32_t i = 0; i < table->all.count; i++)
        if (table->all.at[i]->form.op != LEAF)
            table->all.at[i]->hint = hint_of(table, &table->all.at[i]->form);
}

/* Operands are older than what is made of them, so one sweep down the table reaches them all. */
void symbols_pin(symbols *table, plait_dim dim) {
    struct symbol *pinned = symbol_of(table, dim);
    if (!pinned || pinned->pinned)
        return;
    pinned->pinned = true;
    for (int32_t i = (int32_t)(dim - UNKNOWN - 1); i >= 0; i--)
        for (int32_t k = 0; table->all.at[i]->pinned && k < table->all.at[i]->form.count; k++) {
            struct symbol *operand = symbol_of(table, table->all.at[i]->form.operands[k]);
            if (operand)
                operand->pinned = true;
        }
}

bool symbols_is_pinned(const symbols *table, plait_dim leaf) {
    const struct symbol *symbol = symbol_of(table, leaf);
    return symbol && symbol->pinned;
}

/* ---- Interning */

static bool never_negative(const symbols *table, plait_dim dim) {
    const struct symbol *symbol = symbol_of(table, dim);
    return symbol ? symbol->never_negative : dim >= 0;
}

static bool form_is_never_negative(const symbols *table, const form *f) {
    int32_t sure = 0;
    for (int32_t i = 0; i < f->count; i++)
        sure += never_negative(table, f->operands[i]);
    return f->op == PLAIT_DIM_MAX ? sure > 0 : sure == f->count && f->coefficient >= 0;
}

static struct symbol *add_symbol(symbols *table, const form *f, const char *name) {
    struct symbol *symbol = PLAIT_NEW(table->arena, struct symbol, 1);
    if (!symbol || (name && !(name = plait_arena_string(table->arena, name))))
        return NULL;
    *symbol = (struct symbol){.form = *f,
                              .self = UNKNOWN + 1 + table->all.count,
                              .hint = f->op == LEAF ? UNKNOWN : hint_of(table, f),
                              .name = name,
                              .never_negative = form_is_never_negative(table, f)};
    return PLAIT_PUSH(table->arena, table->all, symbol) == PLAIT_OK ? symbol : NULL;
}

static plait_dim intern(symbols *table, const form *f, const char *name) {
    void *unshared = NULL;
    void **slot = name ? plait_map_slot(table->arena, &table->by_name, name, strlen(name))
                  : f->op == LEAF ? &unshared
                                  : plait_map_slot(table->arena, &table->by_form, f, sizeof *f);
    if (slot && !*slot)
        *slot = add_symbol(table, f, name);
    return slot && *slot ? ((struct symbol *)*slot)->self : UNKNOWN;
}

plait_dim symbols_leaf(symbols *table, const char *name) {
    return intern(table, &(form){.op = LEAF}, name);
}

plait_status symbols_copy(symbols *table, const symbols *from) {
    for (int32_t i = 0; i < from->all.count; i++)
        if (intern(table, &from->all.at[i]->form, from->all.at[i]->name) == UNKNOWN)
            return PLAIT_FAILED;
    return PLAIT_OK;
}

static plait_dim binary(symbols *table, int32_t op, plait_dim a, plait_dim b) {
    if (a == UNKNOWN || b == UNKNOWN)
        return UNKNOWN;
    bool swap = op != PLAIT_DIM_DIV && !plait_dim_is_number(b) && (plait_dim_is_number(a) || b < a);
    return intern(table, &(form){.op = op, .count = 2, .operands = {swap ? b : a, swap ? a : b}},
                  NULL);
}

/* ---- Products */

static form as_product(const symbols *table, plait_dim dim) {
    const form *product = form_with(table, dim, PLAIT_DIM_MUL);
    if (product)
        return *product;
    if (plait_dim_is_number(dim))
        return (form){.op = PLAIT_DIM_MUL, .coefficient = dim};
    return (form){.op = PLAIT_DIM_MUL, .coefficient = 1, .count = 1, .operands = {dim}};
}

static plait_dim from_product(symbols *table, const form *f) {
    if (f->count == 0 || f->coefficient == 0 || f->coefficient == UNKNOWN)
        return f->coefficient;
    return f->count == 1 && f->coefficient == 1 ? f->operands[0] : intern(table, f, NULL);
}

static plait_dim multiply(symbols *table, plait_dim a, plait_dim b) {
    form product = as_product(table, a);
    form other = as_product(table, b);
    if (product.count + other.count > MAX_FACTORS)
        return UNKNOWN;
    product.coefficient = fold(PLAIT_DIM_MUL, product.coefficient, other.coefficient);
    for (int32_t k = 0; k < other.count; k++) {
        int32_t i = product.count++;
        for (; i > 0 && product.operands[i - 1] > other.operands[k]; i--)
            product.operands[i] = product.operands[i - 1];
        product.operands[i] = other.operands[k];
    }
    return from_product(table, &product);
}

/* UNKNOWN unless b's factors are among a's. */
static plait_dim divide_exactly(symbols *table, plait_dim a, plait_dim b) {
    form top = as_product(table, a);
    form bottom = as_product(table, b);
    form quotient = {.op = PLAIT_DIM_MUL,
                     .coefficient = fold(PLAIT_DIM_DIV, top.coefficient, bottom.coefficient)};
    int32_t cancelled = 0;
    for (int32_t i = 0; i < top.count; i++)
        if (cancelled < bottom.count && top.operands[i] == bottom.operands[cancelled])
            cancelled++;
        else
            quotient.operands[quotient.count++] = top.operands[i];
    bool exact = cancelled == bottom.count &&
                 fold(PLAIT_DIM_MUL, quotient.coefficient, bottom.coefficient) == top.coefficient;
    return exact ? from_product(table, &quotient) : UNKNOWN;
}

/* ---- Sums */

typedef struct {
    plait_dim term; /* symbolic, or 0 */
    int64_t number;
} sum;

static sum as_sum(const symbols *table, plait_dim dim) {
    const form *f = form_with(table, dim, PLAIT_DIM_ADD);
    if (f && plait_dim_is_number(f->operands[1]))
        return (sum){f->operands[0], f->operands[1]};
    return plait_dim_is_number(dim) ? (sum){0, dim} : (sum){dim, 0};
}

static plait_dim from_sum(symbols *table, plait_dim term, plait_dim number) {
    if (term == UNKNOWN || number == UNKNOWN)
        return UNKNOWN;
    sum inner = as_sum(table, term);
    number = fold(PLAIT_DIM_ADD, number, inner.number);
    if (inner.term == 0 || number == 0)
        return inner.term == 0 ? number : inner.term;
    return binary(table, PLAIT_DIM_ADD, inner.term, number);
}

/* UNKNOWN unless they differ only in their coefficients. */
static plait_dim add_like_terms(symbols *table, plait_dim a, plait_dim b) {
    form total = as_product(table, a);
    form other = as_product(table, b);
    if (memcmp(total.operands, other.operands, sizeof total.operands) != 0)
        return UNKNOWN;
    total.coefficient = fold(PLAIT_DIM_ADD, total.coefficient, other.coefficient);
    return from_product(table, &total);
}

static plait_dim add_terms(symbols *table, plait_dim a, plait_dim b) {
    if (a == 0 || b == 0)
        return a == 0 ? b : a;
    const form *pair = form_with(table, a, PLAIT_DIM_ADD);
    for (int32_t i = 0; pair && i < 2; i++)
        if (add_like_terms(table, pair->operands[i], b) == 0)
            return pair->operands[1 - i];
    plait_dim total = add_like_terms(table, a, b);
    return total != UNKNOWN ? total : binary(table, PLAIT_DIM_ADD, a, b);
}

/* a + sign * b */
static plait_dim add(symbols *table, plait_dim a, int64_t sign, plait_dim b) {
    sum left = as_sum(table, a);
    sum right = as_sum(table, b);
    plait_dim term = multiply(table, sign, right.term);
    if (term == UNKNOWN)
        return UNKNOWN;
    return from_sum(table, add_terms(table, left.term, term),
                    fold(sign > 0 ? PLAIT_DIM_ADD : PLAIT_DIM_SUB, left.number, right.number));
}

static plait_dim divide(symbols *table, plait_dim a, plait_dim b) {
    if (b == 0)
        return UNKNOWN;
    plait_dim quotient = divide_exactly(table, a, b);
    if (quotient == UNKNOWN && plait_dim_is_number(b)) {
        sum parts = as_sum(table, a);
        quotient = from_sum(table, divide_exactly(table, parts.term, b),
                            fold(PLAIT_DIM_DIV, parts.number, b));
    }
    return quotient != UNKNOWN ? quotient : binary(table, PLAIT_DIM_DIV, a, b);
}

/* ---- Choices between two sizes */

static bool is_made_from(const symbols *table, plait_dim whole, int32_t op, plait_dim part) {
    const form *f = form_with(table, whole, op);
    return f && (f->operands[0] == part || f->operands[1] == part);
}

static bool at_least(symbols *table, plait_dim a, plait_dim b) {
    return a == INT64_MAX || b == INT64_MIN || is_made_from(table, a, PLAIT_DIM_MAX, b) ||
           is_made_from(table, b, PLAIT_DIM_MIN, a) || never_negative(table, add(table, a, -1, b));
}

static plait_dim extreme(symbols *table, int32_t op, plait_dim a, plait_dim b) {
    if (at_least(table, a, b))
        return op == PLAIT_DIM_MAX ? a : b;
    if (at_least(table, b, a))
        return op == PLAIT_DIM_MAX ? b : a;
    return binary(table, op, a, b);
}

static bool decides_broadcast(const symbols *table, plait_dim a, plait_dim b) {
    return a == b || b == 1 || (plait_dim_is_number(a) && a != 1) ||
           is_made_from(table, a, PLAIT_DIM_BROADCAST, b);
}

static plait_dim broadcast(symbols *table, plait_dim a, plait_dim b) {
    if (decides_broadcast(table, a, b))
        return a;
    return decides_broadcast(table, b, a) ? b : binary(table, PLAIT_DIM_BROADCAST, a, b);
}

plait_dim symbols_apply(symbols *table, int32_t op, plait_dim a, plait_dim b) {
    if (plait_dim_is_number(a) && plait_dim_is_number(b))
        return fold(op, a, b);
    if (op == PLAIT_DIM_BROADCAST)
        return broadcast(table, a, b);
    if (a == UNKNOWN || b == UNKNOWN)
        return UNKNOWN;
    switch (op) {
    case PLAIT_DIM_ADD:
        return add(table, a, 1, b);
    case PLAIT_DIM_SUB:
        return add(table, a, -1, b);
    case PLAIT_DIM_MUL:
        return multiply(table, a, b);
    case PLAIT_DIM_DIV:
        return divide(table, a, b);
    default:
        return extreme(table, op, a, b);
    }
}

/* ---- Names */

const char *symbols_name(const symbols *table, plait_dim dim) {
    const struct symbol *symbol = symbol_of(table, dim);
    return symbol ? symbol->name : NULL;
}

static void describe(const symbols *table, plait_dim dim, int32_t depth, plait_text *out) {
    static const char *const signs[] = {"+", "-", "*", "/", " min ", " max ", " or "};
    const struct symbol *symbol = symbol_of(table, dim);
    if (plait_dim_is_number(dim)) {
        plait_text_add(out, "%" PRId64, dim);
    } else if (!symbol || symbol->form.op == LEAF || depth == DESCRIBED_DEPTH) {
        plait_text_add(out, "%s", symbol && symbol->name ? symbol->name : "?");
    } else {
        const form *f = &symbol->form;
        plait_text_add(out, "%s", depth ? "(" : "");
        if (f->op == PLAIT_DIM_MUL && f->coefficient != 1)
            plait_text_add(out, "%" PRId64 "*", f->coefficient);
        for (int32_t i = 0; i < f->count; i++) {
            plait_text_add(out, "%s", i ? signs[f->op] : "");
            describe(table, f->operands[i], depth + 1, out);
        }
        plait_text_add(out, "%s", depth ? ")" : "");
    }
}

void symbols_describe(const symbols *table, plait_dim dim, plait_text *out) {
    describe(table, dim, 0, out);
}
