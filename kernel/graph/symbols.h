/* Symbolic sizes. Each is interned in a normal form, so that equal sizes are often equal numbers.
 * They exist to let passes prove things: a run's sizes come from the shape rules, not from here. */
#ifndef KERNEL_SYMBOLS_H
#define KERNEL_SYMBOLS_H

#include "sdk/base/map.h"
#include "sdk/base/type.h"

typedef struct {
    plait_arena *arena;
    PLAIT_ARRAY(struct symbol *) all;
    plait_map by_name, by_form;
} symbols;

/* Out of memory, these two give PLAIT_DIM_UNKNOWN, which is never wrong. */
plait_dim symbols_leaf(symbols *table, const char *name);
plait_dim symbols_apply(symbols *table, int32_t op, plait_dim a, plait_dim b);

/* Fills an empty table so that every symbol means what it does in `from`. */
plait_status symbols_copy(symbols *table, const symbols *from);

/* NULL unless it is a leaf with a name. */
const char *symbols_name(const symbols *table, plait_dim dim);
void symbols_describe(const symbols *table, plait_dim dim, plait_text *out);

/* Gives leaves their hints; symbols_spread_hints then works out the rest. */
void symbols_set_hint(symbols *table, plait_dim leaf, int64_t hint);
void symbols_spread_hints(symbols *table);
plait_dim symbols_hint(const symbols *table, plait_dim dim);
/* Marks the leaves that the size depends on. */
void symbols_pin(symbols *table, plait_dim dim);
bool symbols_is_pinned(const symbols *table, plait_dim leaf);

#endif
