#include "sdk/group/explain.h"

#include "sdk/base/attr.h"

static void explain(const plait_node *node, const plait_node *other, const char *reason) {
    if (host->node_body(node))
        return;
    plait_text text = {""};
    if (host->node_body(other))
        plait_text_add(&text, "apart from %s's group", plait_attr_string(other, "provider"));
    else
        plait_text_add(&text, "apart from %s", host->node_op(other)->name);
    plait_text_add(&text, " '%.100s': %s", host->node_name(other), reason);
    host->explain(node, text.text);
}

bool plait_keep_apart(const plait_node *a, const plait_node *b, const char *reason) {
    explain(a, b, reason);
    explain(b, a, reason);
    return false;
}
