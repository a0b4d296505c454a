#include "cli/train_flags.h"

#include <stdlib.h>
#include <string.h>

#include "sdk/base/suggest.h"

enum {
    FLAG_DATA = FLAG_OWN,
    FLAG_VALIDATION,
    FLAG_BATCH,
    FLAG_EPOCHS,
    FLAG_SEED,
    FLAG_NO_SHUFFLE,
    FLAG_LOSS,
    FLAG_LOSS_OF,
    FLAG_FREEZE,
    FLAG_NEW_HEAD,
    FLAG_OPTIMIZER,
    FLAG_LR,
    FLAG_MOMENTUM,
    FLAG_WEIGHT_DECAY,
    FLAG_CLIP,
    FLAG_SCHEDULE,
    FLAG_WARMUP,
    FLAG_LAZY_EMBEDDINGS,
    FLAG_CHECKPOINT,
    FLAG_CHECKPOINT_STEPS,
    FLAG_RESUME,
};

const struct argp_option train_options[] = {
    {.doc = "Data:"},
    {"data", FLAG_DATA, "FILE.npz", 0,
     "An array for each input, and `target`, with a row for each example"},
    {"output", FLAG_OUTPUT, "FILE.onnx", 0, "Where the trained model goes"},
    {"validation", FLAG_VALIDATION, "FRACTION|FILE.npz", 0,
     "Rows to hold out, or other data, to measure after each epoch"},
    {"batch", FLAG_BATCH, "N", 0,
     "Rows in a step, for each rank (default: the model's own if above 1, or 32)"},
    {"epochs", FLAG_EPOCHS, "N", 0, "Passes over the data (default: 1)"},
    {"seed", FLAG_SEED, "N", 0, "Of shuffling, dropout and a new head (default: 0)"},
    {"no-shuffle", FLAG_NO_SHUFFLE, NULL, 0, "Take the rows in the file's order"},
    {.doc = "What is learned:"},
    {"loss", FLAG_LOSS, "NAME", 0,
     "cross-entropy (the default), mse, or output for one that the model computes"},
    {"loss-of", FLAG_LOSS_OF, "OUTPUT", 0,
     "The output that the loss is taken of (default: the first)"},
    {"freeze", FLAG_FREEZE, "NAME,...", 0, "Weights to leave as they are. A name may be a glob"},
    {"new-head", FLAG_NEW_HEAD, "N", 0,
     "Replace the last linear layer by a new one with N outputs"},
    {.doc = "The optimiser, with PyTorch's meanings and defaults:"},
    {"optimizer", FLAG_OPTIMIZER, "NAME", 0, "adamw (the default) or sgd"},
    {"lr", FLAG_LR, "RATE", 0, "The learning rate (default: 0.001)"},
    {"momentum", FLAG_MOMENTUM, "M", 0, "For sgd (default: 0)"},
    {"weight-decay", FLAG_WEIGHT_DECAY, "D", 0, "(default: 0.01 for adamw, 0 for sgd)"},
    {"clip", FLAG_CLIP, "NORM", 0, "Scale the gradients down to this norm, taken over all of them"},
    {"schedule", FLAG_SCHEDULE, "NAME", 0,
     "How the rate falls to 0: constant (the default: it does not), linear or cosine"},
    {"warmup", FLAG_WARMUP, "STEPS", 0, "Let the rate rise over the first steps"},
    {"lazy-embeddings", FLAG_LAZY_EMBEDDINGS, NULL, 0,
     "Leave the rows that a batch does not look up alone: no decay, no momentum"},
    {.doc = "Checkpoints, written after each epoch, every five minutes and on Ctrl-C:"},
    {"checkpoint", FLAG_CHECKPOINT, "FILE", 0,
     "Where they go (default: beside the output, until that is written)"},
    {"checkpoint-steps", FLAG_CHECKPOINT_STEPS, "N", 0, "Also write one every N steps"},
    {"resume", FLAG_RESUME, NULL, 0, "Go on from the checkpoint"},
    {0},
};

/* The word's place among the choices, which have spaces between. */
static int32_t parse_choice(struct argp_state *state, const char *flag, const char *text,
                            const char *choices) {
    plait_suggestion suggestion = {.typed = text};
    for (plait_text word; plait_next_word(&choices, &word);) {
        if (strcmp(word.text, text) == 0)
            return suggestion.count;
        plait_suggestion_offer(&suggestion, word.text);
    }
    argp_error(state, "%s does not take '%s'%s", flag, text,
               plait_suggestion_text(&suggestion).text);
    return 0;
}

static void parse_validation(struct argp_state *state, const char *text, plait_course_plan *plan) {
    char *end;
    plan->held_out = strtod(text, &end);
    plan->validation_data = *end ? text : NULL;
    if (!*end && !(plan->held_out >= 0 && plan->held_out < 1))
        argp_error(state, "--validation takes a fraction below 1, or a file, not '%s'", text);
}

static error_t parse_plan(int key, char *text, struct argp_state *state, plait_course_plan *plan) {
    switch (key) {
    case FLAG_DATA:
        plan->data = text;
        return 0;
    case FLAG_VALIDATION:
        parse_validation(state, text, plan);
        return 0;
    case FLAG_BATCH:
        plan->batch = parse_count(state, "--batch", text, 1, INT32_MAX);
        return 0;
    case FLAG_EPOCHS:
        plan->epochs = parse_count(state, "--epochs", text, 1, 1000000);
        return 0;
    case FLAG_NO_SHUFFLE:
        plan->keeps_order = true;
        return 0;
    case FLAG_SCHEDULE:
        plan->schedule = parse_choice(state, "--schedule", text, "constant linear cosine");
        return 0;
    case FLAG_WARMUP:
        plan->warmup_steps = parse_count(state, "--warmup", text, 0, INT32_MAX);
        return 0;
    case FLAG_CHECKPOINT:
        plan->checkpoint = text;
        return 0;
    case FLAG_CHECKPOINT_STEPS:
        plan->checkpoint_steps = parse_count(state, "--checkpoint-steps", text, 1, INT32_MAX);
        return 0;
    case FLAG_RESUME:
        plan->resumes = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static error_t parse_training(int key, char *text, struct argp_state *state, train_flags *own) {
    plait_training *how = &own->how;
    switch (key) {
    case FLAG_SEED:
        how->seed = parse_count(state, "--seed", text, 0, INT64_MAX);
        return 0;
    case FLAG_LOSS:
        how->loss = parse_choice(state, "--loss", text, "cross-entropy mse output");
        return 0;
    case FLAG_LOSS_OF:
        how->output = text;
        return 0;
    case FLAG_FREEZE:
        return parse_names(state, "--freeze", text, &own->frozen);
    case FLAG_NEW_HEAD:
        how->new_head = parse_count(state, "--new-head", text, 1, INT32_MAX);
        return 0;
    case FLAG_OPTIMIZER:
        how->optimizer = parse_choice(state, "--optimizer", text, "adamw sgd");
        return 0;
    case FLAG_LR:
        how->learning_rate = parse_amount(state, "--lr", text);
        return 0;
    case FLAG_MOMENTUM:
        how->momentum = parse_amount(state, "--momentum", text);
        return 0;
    case FLAG_WEIGHT_DECAY:
        how->weight_decay = parse_amount(state, "--weight-decay", text);
        own->has_weight_decay = true;
        return 0;
    case FLAG_CLIP:
        how->max_norm = parse_amount(state, "--clip", text);
        return 0;
    case FLAG_LAZY_EMBEDDINGS:
        how->lazy_embeddings = true;
        return 0;
    default:
        return parse_plan(key, text, state, &own->plan);
    }
}

static void finish_flags(struct argp_state *state, const arguments *args, train_flags *own) {
    if (!own->plan.data || !args->output)
        argp_error(state, "%s is needed", own->plan.data ? "--output" : "--data");
    if (args->shapes.count)
        argp_error(state, "--shape is for random inputs, and training makes up none");
    if (own->how.momentum != 0 && own->how.optimizer != PLAIT_SGD)
        argp_error(state, "--momentum is for --optimizer sgd");
    if (!own->has_weight_decay)
        own->how.weight_decay = plait_training_defaults(own->how.optimizer).weight_decay;
    own->how.wrt = args->wrt.at;
    own->how.freeze = own->frozen.at;
}

error_t parse_train_flag(int key, char *text, struct argp_state *state) {
    const arguments *args = state->input;
    train_flags *own = args->own;
    if (key == ARGP_KEY_INIT) {
        *own = (train_flags){.how = plait_training_defaults(PLAIT_ADAMW), .plan.epochs = 1};
        own->how.data_parallel = true;
    }
    if (key == ARGP_KEY_END && args->model)
        finish_flags(state, args, own);
    return parse_training(key, text, state, own);
}
