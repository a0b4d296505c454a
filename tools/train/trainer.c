/* Loading a model for training: making it fit, and choosing what will change. */
#include "tools/train/trainer.h"

#include <math.h>
#include <string.h>

#include "sdk/base/suggest.h"
#include "tools/train/edits.h"
#include "tools/train/gradients.h"

/* As a library of its own, this has no entry point that could do it. */
__attribute__((constructor)) static void meet_host(void) {
    host = plait_host_table();
}

/* ---- The settings */

static plait_status check_range(const char *what, double number, double limit) {
    if (number >= 0 && number < limit)
        return PLAIT_OK;
    return isinf(limit)
               ? PLAIT_FAIL("%s is %g, but must be finite and not negative", what, number)
               : PLAIT_FAIL("%s is %g, but must be at least 0 and below %g", what, number, limit);
}

static plait_status check_settings(const plait_training *how) {
    if (how->size < sizeof *how)
        return PLAIT_FAIL("the training settings' `size` is not set");
    if (how->loss < PLAIT_CROSS_ENTROPY || how->loss > PLAIT_OUTPUT_IS_LOSS)
        return PLAIT_FAIL("there is no loss number %d", how->loss);
    if (how->optimizer != PLAIT_ADAMW && how->optimizer != PLAIT_SGD)
        return PLAIT_FAIL("there is no optimiser number %d", how->optimizer);
    if (how->optimizer == PLAIT_ADAMW && how->momentum != 0)
        return PLAIT_FAIL("momentum is for SGD, and the optimiser is AdamW");
    PLAIT_TRY(check_range("the learning rate", how->learning_rate, INFINITY));
    PLAIT_TRY(check_range("the weight decay", how->weight_decay, INFINITY));
    PLAIT_TRY(check_range("the momentum", how->momentum, INFINITY));
    PLAIT_TRY(check_range("beta1", how->beta1, 1));
    PLAIT_TRY(check_range("beta2", how->beta2, 1));
    PLAIT_TRY(check_range("epsilon", how->epsilon, INFINITY));
    PLAIT_TRY(check_range("the gradients' greatest norm", how->max_norm, INFINITY));
    return check_range("the new head's width", (double)how->new_head, INFINITY);
}

plait_status plait_trainer_set_learning_rate(plait_trainer *trainer, double rate) {
    PLAIT_TRY(check_range("the learning rate", rate, INFINITY));
    trainer->how.learning_rate = rate;
    return PLAIT_OK;
}

static plait_status find_output(plait_trainer *trainer, const plait_graph *graph) {
    const char *name = trainer->how.output;
    plait_suggestion suggestion = {.typed = name};
    for (trainer->output = 0; trainer->output < host->graph_output_count(graph);
         trainer->output++) {
        if (!name || strcmp(name, host->graph_output_name(graph, trainer->output)) == 0)
            return PLAIT_OK;
        plait_suggestion_offer(&suggestion, host->graph_output_name(graph, trainer->output));
    }
    return name ? PLAIT_FAIL("the model has no output '%s'%s", name,
                             plait_suggestion_text(&suggestion).text)
                : PLAIT_FAIL("the model has no output");
}

static int64_t fixed_rows_of(const plait_graph *graph) {
    for (int32_t i = 0; i < host->graph_input_count(graph); i++) {
        const plait_type *type = host->value_type(host->graph_input(graph, i));
        if (type->rank > 0)
            return plait_dim_is_number(type->dims[0]) ? type->dims[0] : 0;
    }
    return 0;
}

/* ---- Choosing. Each table is by value_index. */

typedef struct {
    plait_leaves leaves;
    bool *matters; /* the output depends on it */
    bool *is_frozen, *is_trained;
} choice;

static void mark_what_matters(plait_graph *graph, const plait_value *output, bool *matters) {
    matters[host->value_index(output)] = true;
    PLAIT_EACH_NODE_BACKWARDS (node, graph) {
        bool any = false;
        for (int32_t i = 0; i < host->node_output_count(node); i++)
            any |= matters[host->value_index(host->node_output(node, i))];
        for (int32_t i = 0; any && i < host->node_input_count(node); i++)
            if (host->node_input(node, i))
                matters[host->value_index(host->node_input(node, i))] = true;
    }
}

static plait_status choose(choice *c, plait_arena *arena, plait_graph *graph,
                           const plait_trainer *trainer) {
    PLAIT_TRY(plait_find_leaves(arena, graph, &c->leaves));
    bool **tables[] = {&c->matters, &c->is_frozen, &c->is_trained};
    for (int32_t i = 0; i < PLAIT_COUNT(tables); i++)
        if (!(*tables[i] = PLAIT_NEW(arena, bool, host->graph_value_limit(graph))))
            return PLAIT_FAILED;
    mark_what_matters(graph, host->graph_output(graph, trainer->output), c->matters);
    const plait_training *how = &trainer->how;
    PLAIT_TRY(plait_choose_leaves(&c->leaves,
                                  how->wrt ? how->wrt : (const char *[]){"weights", NULL},
                                  1U << PLAIT_LEAF_WEIGHT, c->is_trained));
    if (how->freeze)
        PLAIT_TRY(plait_choose_leaves(&c->leaves, how->freeze, ~0U, c->is_frozen));
    for (int32_t i = 0; i < c->leaves.count; i++) {
        const plait_leaf *leaf = &c->leaves.at[i];
        int32_t index = host->value_index(leaf->value);
        bool is_nested = !plait_is_used(leaf->value);
        c->is_trained[index] &= (c->matters[index] || is_nested) && !c->is_frozen[index];
        if (c->is_trained[index] && leaf->kind == PLAIT_LEAF_INPUT)
            return PLAIT_FAIL("'%s' is an input, which cannot be trained",
                              host->value_name(leaf->value));
        if (c->is_trained[index] && leaf->kind == PLAIT_LEAF_STATISTIC)
            return PLAIT_FAIL("'%s' is a running statistic, which follows its batch norm",
                              host->value_name(leaf->value));
    }
    return PLAIT_OK;
}

/* A frozen norm keeps its statistics too. One that has no weights of its own follows
 * the default. */
static bool tracks_statistics(const choice *c, const plait_node *norm, bool trains_all) {
    bool is_trained = false, is_frozen = false;
    for (int32_t i = PLAIT_NORM_SCALE; i <= PLAIT_NORM_VARIANCE; i++) {
        const plait_value *input = host->node_input(norm, i);
        if (i >= PLAIT_NORM_MEAN &&
            (host->value_role(input) < PLAIT_CONSTANT || !*host->value_name(input) ||
             c->is_frozen[host->value_index(input)]))
            return false;
        is_trained |= c->is_trained[host->value_index(input)];
        is_frozen |= c->is_frozen[host->value_index(input)];
    }
    return c->matters[host->value_index(host->node_output(norm, 0))] &&
           (is_trained || (trains_all && !is_frozen));
}

/* A batch of one row has no statistics worth the name. */
static plait_status choose_norms(plait_trainer *trainer, const choice *c, plait_graph *graph) {
    PLAIT_EACH_NODE (node, graph) {
        if (!plait_is_op(node, "BatchNormalization") || trainer->fixed_rows == 1 ||
            !tracks_statistics(c, node, !trainer->how.wrt))
            continue;
        PLAIT_TRY(host->value_make_parameter(host->node_input(node, PLAIT_NORM_MEAN)));
        PLAIT_TRY(host->value_make_parameter(host->node_input(node, PLAIT_NORM_VARIANCE)));
        PLAIT_TRY(plait_map_value(&trainer->arena, &trainer->tracked,
                                  host->node_input(node, PLAIT_NORM_MEAN)));
    }
    return PLAIT_OK;
}

static plait_status list_parameters(plait_trainer *trainer, const choice *c) {
    trainer->precision = PLAIT_F32;
    for (int32_t i = 0; i < c->leaves.count; i++) {
        plait_value *value = c->leaves.at[i].value;
        const plait_type *type = host->value_type(value);
        bool is_trained = c->is_trained[host->value_index(value)];
        if (!is_trained && host->value_role(value) != PLAIT_PARAMETER)
            continue;
        plait_named_tensor shape = {host->value_name(value),
                                    plait_tensor_make(type->dtype, type->rank, type->dims, NULL)};
        PLAIT_TRY(host->value_make_parameter(value));
        PLAIT_TRY(PLAIT_PUSH(&trainer->arena, trainer->parameters, shape));
        if (is_trained)
            PLAIT_TRY(PLAIT_PUSH(&trainer->arena, trainer->weights, shape));
        if (is_trained && type->dtype == PLAIT_F64)
            trainer->precision = PLAIT_F64;
    }
    return trainer->weights.count
               ? PLAIT_OK
               : PLAIT_FAIL(
                     "nothing is left to train: the output depends on no weight that is chosen");
}

/* ---- Loading */

typedef struct {
    plait_trainer *trainer;
    plait_config given;
} loading;

static plait_status make_fit(void *arg, plait_graph *graph) {
    const loading *load = arg;
    plait_trainer *trainer = load->trainer;
    if (!host->find_op(graph, "plait", "AdamW"))
        return PLAIT_FAIL(
            "the pipeline has no optimisers: use 'train', or add 'optim' to its kernels");
    if (load->given.edit)
        PLAIT_TRY(load->given.edit(load->given.edit_arg, graph));
    PLAIT_TRY(find_output(trainer, graph));
    trainer->fixed_rows = fixed_rows_of(graph);
    PLAIT_TRY(plait_use_inference_mode(graph));
    PLAIT_TRY(plait_untie_uniform_weights(graph));
    if (trainer->how.new_head)
        PLAIT_TRY(plait_replace_head(host->graph_output(graph, trainer->output),
                                     trainer->how.new_head, trainer->how.seed));
    PLAIT_SCOPED_ARENA(arena);
    choice c = {0};
    PLAIT_TRY(choose(&c, &arena, graph, trainer));
    PLAIT_TRY(choose_norms(trainer, &c, graph));
    return list_parameters(trainer, &c);
}

static plait_status join_ranks(plait_trainer *trainer) {
    trainer->n_ranks = 1;
    if (!trainer->how.data_parallel)
        return PLAIT_OK;
    trainer->ranks = plait_model_extension(trainer->model, "mpi", PLAIT_EXT_RANKS, &(void *){NULL});
    return trainer->ranks ? trainer->ranks->join(&trainer->rank, &trainer->n_ranks) : PLAIT_FAILED;
}

static plait_status load(plait_trainer *trainer, const plait_source *source,
                         const plait_config *given) {
    loading load = {trainer};
    plait_copy_sized(&load.given, sizeof load.given, given);
    plait_config config = load.given;
    config.pipeline = plait_training_pipeline(config.pipeline);
    config.edit = make_fit;
    config.edit_arg = &load;
    config.compile_later = true;
    trainer->model = source->path ? plait_model_load(source->path, &config)
                                  : plait_model_load_bytes(source->bytes, source->length, &config);
    if (!trainer->model)
        return PLAIT_FAILED;
    trainer->how.output = NULL;
    trainer->how.wrt = trainer->how.freeze = NULL;
    trainer->loss.kind = trainer->how.loss;
    PLAIT_TRY(join_ranks(trainer));
    return plait_trainer_make_state(trainer);
}

static plait_trainer *create(const plait_source *source, const plait_config *config,
                             const plait_training *how) {
    plait_training defaults = plait_training_defaults(PLAIT_ADAMW);
    how = how ? how : &defaults;
    plait_trainer *trainer =
        check_settings(how) == PLAIT_OK ? host->allocate(sizeof *trainer) : NULL;
    if (!trainer)
        return NULL;
    *trainer = (plait_trainer){.how = *how};
    if (load(trainer, source, config) == PLAIT_OK)
        return trainer;
    plait_trainer_free(trainer);
    return NULL;
}

plait_trainer *plait_trainer_load(const char *path, const plait_config *config,
                                  const plait_training *how) {
    return create(&(plait_source){.path = path}, config, how);
}

plait_trainer *plait_trainer_load_bytes(const void *bytes, size_t length,
                                        const plait_config *config, const plait_training *how) {
    return create(&(plait_source){.bytes = bytes, .length = length}, config, how);
}

void plait_trainer_free(plait_trainer *trainer) {
    if (!trainer)
        return;
    for (int32_t i = 0; i < PLAIT_PROGRAM_COUNT; i++)
        plait_model_free(trainer->programs[i]);
    plait_model_free(trainer->gradients);
    plait_model_free(trainer->state);
    plait_model_free(trainer->model);
    plait_arena_free(&trainer->arena);
    host->free(trainer);
}

plait_model *plait_trainer_model(plait_trainer *trainer) {
    return trainer->model;
}

int32_t plait_trainer_weight_count(const plait_trainer *trainer) {
    return trainer->weights.count;
}

const char *plait_trainer_weight_name(const plait_trainer *trainer, int32_t index) {
    return trainer->weights.at[index].name;
}

plait_tensor plait_trainer_weight_shape(const plait_trainer *trainer, int32_t index) {
    return trainer->weights.at[index].tensor;
}
