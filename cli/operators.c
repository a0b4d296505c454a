#include "cli/operators.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sdk/base/arena.h"

static const char *domain_of(const plait_op *op) {
    return op->domain ? op->domain : "";
}

static int by_domain_and_name(const void *left, const void *right) {
    const plait_op *a = *(const plait_op *const *)left, *b = *(const plait_op *const *)right;
    int order = strcmp(domain_of(a), domain_of(b));
    return order ? order : strcmp(a->name, b->name);
}

static void print_range(int32_t least, int32_t most) {
    if (most == PLAIT_VARIADIC)
        printf(" %d or more |", least);
    else if (most > least)
        printf(" %d to %d |", least, most);
    else
        printf(" %d |", least);
}

static void print_row(const plait_op *op) {
    printf("| `%s` |", op->name);
    print_range(op->min_inputs, op->max_inputs);
    print_range(op->min_outputs, op->max_outputs);
    PLAIT_EACH_ROW (plait_attr, attr, op->attrs)
        printf(" `%s`", attr->name);
    puts(" |");
}

static void print_heading(const char *plugin, const char *domain) {
    printf("\n## `%s`: ", plugin);
    if (*domain)
        printf("the domain `%s`\n", domain);
    else
        puts("ONNX's default domain");
    puts("\n| operator | inputs | outputs | attributes |\n|---|---|---|---|");
}

static plait_status print_tables(const char *name, const plait_plugin *plugin) {
    PLAIT_SCOPED_ARENA(arena);
    PLAIT_ARRAY(const plait_op *) ops = {0};
    PLAIT_EACH_OP (op, plugin)
        PLAIT_TRY(PLAIT_PUSH(&arena, ops, op));
    if (ops.count > 0)
        qsort(ops.at, ops.count, sizeof(const plait_op *), by_domain_and_name);
    for (int32_t i = 0; i < ops.count; i++) {
        if (i == 0 || strcmp(domain_of(ops.at[i]), domain_of(ops.at[i - 1])) != 0)
            print_heading(name, domain_of(ops.at[i]));
        print_row(ops.at[i]);
    }
    return PLAIT_OK;
}

static void print_plugin(void *user, const char *name, const char *path,
                         const plait_plugin *plugin) {
    plait_status *status = user;
    if (*status == PLAIT_OK && plugin)
        *status = print_tables(name, plugin);
}

plait_status print_operator_page(const plait_config *config) {
    puts("# Table of operators\n\n"
         "Each is shown in its newest form, to which older ones are upgraded. "
         "[Operators](operators.md) gives\n"
         "the limits. This page is made from the plugins' own tables, by\n"
         "`plait plugins --operators > docs/operator-table.md`.");
    plait_status status = PLAIT_OK;
    PLAIT_TRY(plait_list_plugins(config, print_plugin, &status));
    return status;
}
