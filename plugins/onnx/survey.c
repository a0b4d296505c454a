/* Goes over a model before it is built, to see that Plait knows its opsets and operators. */
#include <string.h>

#include "plugins/onnx/reader.h"

typedef struct {
    reader *reader;
    const model_proto *model;
    plait_map missing;      /* the operators that no loaded plugin defines */
    PLAIT_ARRAY(char) list; /* their names, each after a comma */
} survey;

static plait_status check_opset(const reader *r, const plait_map *opsets) {
    int32_t opset = opset_for(opsets, "");
    if (opset <= NEWEST_OPSET)
        return PLAIT_OK;
    plait_set_error("it is written for opset %d, and Plait knows those up to %d", opset,
                    NEWEST_OPSET);
    return report_fault(r, PLAIT_FAULT_OPSET, NULL, "");
}

static plait_status note_missing(survey *s, node_proto *node) {
    plait_arena *arena = s->reader->arena;
    node->is_faulty = true;
    if (s->reader->check) {
        plait_set_error("no plugin of the pipeline defines this operator");
        return report_fault(s->reader, PLAIT_FAULT_OPERATOR, node, name_of(node));
    }
    plait_text name = {""};
    plait_text_add(&name, ", %s%s%s", node->domain, node->domain[0] ? "." : "", node->op);
    if (get_named(&s->missing, name.text))
        return PLAIT_OK;
    for (const char *c = name.text; *c; c++)
        PLAIT_TRY(PLAIT_PUSH(arena, s->list, *c));
    return put_named(arena, &s->missing, name.text, s);
}

static plait_status survey_node(survey *s, node_proto *node) {
    if (!is_constant_node(node) && !host->find_op(s->reader->model, node->domain, node->op))
        return note_missing(s, node);
    if (!node->opset)
        node->opset = opset_for(&s->model->opsets, node->domain);
    if (node->opset)
        return PLAIT_OK;
    node->is_faulty = true;
    plait_set_error("the model uses %s, but names no opset for its domain", node->op);
    return report_fault(s->reader, PLAIT_FAULT_OPSET, node, name_of(node));
}

static plait_status survey_graph(survey *s, const graph_proto *graph) {
    for (int32_t i = 0; i < graph->nodes.count; i++) {
        node_proto *node = graph->nodes.at[i];
        PLAIT_TRY(survey_node(s, node));
        for (int32_t k = 0; k < node->attrs.count; k++)
            if (node->attrs.at[k]->graph)
                PLAIT_TRY(survey_graph(s, node->attrs.at[k]->graph));
    }
    return PLAIT_OK;
}

plait_status survey_model(reader *r, const model_proto *model) {
    PLAIT_TRY(check_opset(r, &model->opsets));
    for (int32_t i = 0; i < model->functions.count; i++)
        PLAIT_TRY(check_opset(r, &model->functions.at[i]->opsets));
    survey s = {r, model};
    PLAIT_TRY(survey_graph(&s, model->graph));
    if (s.list.count == 0)
        return PLAIT_OK;
    PLAIT_TRY(PLAIT_PUSH(r->arena, s.list, '\0'));
    return PLAIT_FAIL("unsupported operator%s: %s", s.missing.count > 1 ? "s" : "",
                      s.list.at + strlen(", "));
}
