#include "sdk/group/tails.h"

static bool is_among(plait_node *const *nodes, int32_t count, const plait_node *node) {
    for (int32_t i = 0; i < count; i++)
        if (nodes[i] == node)
            return true;
    return false;
}

bool plait_tail_is_closed(plait_node *const *nodes, int32_t count) {
    for (int32_t i = 0; i < count - 1; i++) {
        const plait_value *value = host->node_output(nodes[i], 0);
        if (host->value_is_output(value) || host->value_use_count(value) == 0)
            return false;
        for (int32_t use = 0; use < host->value_use_count(value); use++)
            if (!is_among(nodes, count, host->value_user(value, use, NULL)))
                return false;
    }
    return true;
}

int32_t plait_tail_operands(plait_node *const *nodes, int32_t count, const plait_node *user) {
    int32_t operands = 0;
    for (int32_t i = 0; i < host->node_input_count(user); i++) {
        const plait_value *input = host->node_input(user, i);
        operands += input && !is_among(nodes, count, host->value_producer(input, NULL)) &&
                    !plait_constant_scalar(input, &(double){0});
    }
    return operands;
}
