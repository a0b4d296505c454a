/* Running a trainer's programs on a batch, piece by piece. */
#include <math.h>
#include <string.h>

#include "tools/results.h"
#include "tools/train/pieces.h"

/* ---- The first batch */

static plait_status fit_loss(plait_cutting *cut) {
    plait_trainer *trainer = cut->trainer;
    if (trainer->has_seen_batch)
        return PLAIT_UNCHANGED;
    PLAIT_SCOPED_RESULTS(results);
    results.cancelled = cut->batch.cancelled;
    results.user = cut->batch.user;
    plait_piece p;
    PLAIT_TRY(plait_cut_piece(cut, 0, &p));
    PLAIT_TRY(plait_results_compute(&results, trainer->model, p.inputs));
    const plait_named_tensor *scores = &results.outputs.at[trainer->output];
    const plait_value *output =
        host->graph_output(plait_model_graph(trainer->model), trainer->output);
    if (plait_loss_fit(&trainer->loss, output, &scores->tensor, p.target) != PLAIT_OK)
        return PLAIT_FAIL_IN("output '%s'", scores->name);
    trainer->has_seen_batch = true;
    return PLAIT_OK;
}

plait_status plait_trainer_see_batch(plait_trainer *trainer, const plait_batch *batch) {
    PLAIT_SCOPED_CUTTING(cut);
    PLAIT_TRY(plait_start_cutting(&cut, trainer, batch));
    return fit_loss(&cut);
}

/* Where the number of classes goes with the inputs' sizes, only the run can check the labels. */
static plait_status count_terms(const plait_cutting *cut, int64_t *count) {
    const plait_trainer *trainer = cut->trainer;
    *count = cut->rows;
    if (cut->n_tensors == cut->n_inputs)
        return PLAIT_OK;
    const plait_type *type = plait_model_output_type(trainer->model, trainer->output);
    int32_t axis = trainer->loss.class_axis;
    bool is_known = axis < type->rank && type->dims[axis] == trainer->loss.scores.dims[axis];
    return plait_loss_count(&trainer->loss, cut->tensors[cut->n_inputs],
                            is_known ? type->dims[axis] : INT64_MAX, count);
}

/* ---- Running */

typedef struct {
    plait_tensor tensor;
    double element;
} scalar;

static const plait_tensor *set_scalar(scalar *s, plait_dtype dtype, double number) {
    s->tensor = plait_tensor_make(dtype, 0, NULL, &s->element);
    plait_store_double(dtype, &s->element, 0, number);
    return &s->tensor;
}

/* `feeds` has room for a program's further inputs, of which this sets the optimiser's. */
static void feed_optimiser(const plait_trainer *trainer, scalar *scalars,
                           const plait_tensor **feeds) {
    feeds[PLAIT_FEED_RATE] =
        set_scalar(&scalars[PLAIT_FEED_RATE], trainer->precision, trainer->how.learning_rate);
    feeds[PLAIT_FEED_STEP_NUMBER] =
        set_scalar(&scalars[PLAIT_FEED_STEP_NUMBER], PLAIT_I64, (double)trainer->steps + 1);
}

/* A loss that the model computes itself is a mean over the piece, and gets one factor for it. */
static plait_status make_factors(plait_cutting *cut, const plait_piece *p, double factor,
                                 plait_tensor *factors) {
    plait_dtype dtype = plait_loss_dtype(&cut->trainer->loss);
    int32_t rank = p->target ? p->target->rank : 0;
    int64_t rows = rank ? p->target->dims[0] : 1;
    void *data = plait_arena_allocate(&cut->arena, rows, plait_dtype_bytes(dtype));
    if (!data)
        return PLAIT_FAILED;
    bool is_whole = p->rows == cut->rows && cut->rows == cut->piece_rows;
    for (int64_t i = 0; i < rows && (is_whole || i < p->rows); i++)
        plait_store_double(dtype, data, i, p->target ? factor : factor * (double)p->rows);
    *factors = plait_tensor_make(dtype, rank, rank ? p->target->dims : NULL, data);
    for (int32_t axis = 0; axis < rank; axis++)
        factors->strides[axis] = axis == 0;
    return PLAIT_OK;
}

/* Adds the program's outputs to `sums`. */
static plait_status run_round(plait_cutting *cut, plait_model *program, int64_t round,
                              double factor, double *sums) {
    const plait_trainer *trainer = cut->trainer;
    plait_piece p;
    plait_tensor factors;
    PLAIT_TRY(plait_cut_piece(cut, round * trainer->n_ranks + trainer->rank, &p));
    PLAIT_TRY(make_factors(cut, &p, factor, &factors));
    int64_t most = cut->piece_rows * trainer->n_ranks;
    double share = (double)p.rows / (double)PLAIT_MIN(most, cut->rows - round * most);

    scalar scalars[PLAIT_FEED_FACTORS], results[2];
    const plait_tensor **feeds = p.inputs + cut->n_inputs;
    feed_optimiser(trainer, scalars, feeds);
    feeds[PLAIT_FEED_ADDS] = set_scalar(&scalars[PLAIT_FEED_ADDS], PLAIT_BOOL, trainer->passes > 0);
    feeds[PLAIT_FEED_SHARE] = set_scalar(&scalars[PLAIT_FEED_SHARE], trainer->precision, share);
    feeds[PLAIT_FEED_FACTORS] = &factors;
    feeds[PLAIT_FEED_TARGET] = p.target;
    for (int32_t i = 0; i < PLAIT_COUNT(results); i++)
        set_scalar(&results[i], factors.dtype, 0);

    int64_t moment[] = {trainer->steps, trainer->passes, trainer->rank};
    plait_call call = {.size = sizeof call,
                       .inputs = p.inputs,
                       .outputs = (plait_tensor *[]){&results[0].tensor, &results[1].tensor},
                       .cancelled = cut->batch.cancelled,
                       .user = cut->batch.user,
                       .seed = plait_hash(moment, sizeof moment, trainer->how.seed) | 1};
    PLAIT_TRY(plait_model_run(program, &call));
    for (int32_t i = 0; i < PLAIT_COUNT(results); i++)
        sums[i] += plait_load_double(factors.dtype, &results[i].element, 0);
    return PLAIT_OK;
}

static plait_status run_pieces(plait_cutting *cut, plait_program which, double factor,
                               plait_score *score) {
    plait_trainer *trainer = cut->trainer;
    PLAIT_TRY(fit_loss(cut));
    PLAIT_TRY(count_terms(cut, &score->count));
    plait_model *program = plait_trainer_program(trainer, which);
    if (!program)
        return PLAIT_FAILED;
    double sums[2] = {0};
    double term_factor = factor / (double)PLAIT_MAX(score->count, 1);
    for (int64_t round = 0; round < cut->rounds; round++) {
        plait_status status = run_round(cut, program, round, term_factor, sums);
        /* The gradients of a part of a batch are of no use. */
        if (status != PLAIT_OK && round > 0 && which == PLAIT_PROGRAM_BACKWARD)
            trainer->passes = 0;
        PLAIT_TRY(status);
        trainer->passes += which == PLAIT_PROGRAM_BACKWARD;
    }
    PLAIT_TRY(plait_trainer_sum(trainer, sums, PLAIT_COUNT(sums)));
    score->loss = sums[0] / factor;
    score->accuracy = plait_model_output_count(program) > 1 ? sums[1] : NAN;
    return PLAIT_OK;
}

plait_status plait_trainer_sum(const plait_trainer *trainer, double *numbers, int64_t count) {
    return trainer->n_ranks > 1 ? trainer->ranks->sum(numbers, count) : PLAIT_OK;
}

/* ---- What callers see */

plait_status plait_trainer_evaluate(plait_trainer *trainer, const plait_batch *batch,
                                    plait_score *score) {
    PLAIT_SCOPED_CUTTING(cut);
    PLAIT_TRY(plait_start_cutting(&cut, trainer, batch));
    return run_pieces(&cut, PLAIT_PROGRAM_EVALUATE, 1, score);
}

plait_status plait_trainer_backward(plait_trainer *trainer, const plait_batch *batch, double factor,
                                    double *loss) {
    if (!isfinite(factor) || factor == 0)
        return PLAIT_FAIL("the factor is %g, but must be finite and not 0", factor);
    PLAIT_SCOPED_CUTTING(cut);
    plait_score score;
    PLAIT_TRY(plait_start_cutting(&cut, trainer, batch));
    PLAIT_TRY(run_pieces(&cut, PLAIT_PROGRAM_BACKWARD, factor, &score));
    *loss = score.loss;
    return PLAIT_OK;
}

plait_status plait_trainer_step(plait_trainer *trainer, const plait_batch *batch, double *loss) {
    PLAIT_SCOPED_CUTTING(cut);
    plait_score score;
    PLAIT_TRY(plait_start_cutting(&cut, trainer, batch));
    trainer->passes = 0;
    PLAIT_TRY(
        run_pieces(&cut, cut.rounds > 1 ? PLAIT_PROGRAM_BACKWARD : PLAIT_PROGRAM_STEP, 1, &score));
    *loss = score.loss;
    if (cut.rounds > 1)
        return plait_trainer_update(trainer);
    trainer->steps++;
    return PLAIT_OK;
}

static plait_status need_gradients(const plait_trainer *trainer) {
    return trainer->passes
               ? PLAIT_OK
               : PLAIT_FAIL("there are no gradients: no backward pass has run since the "
                            "last step or update");
}

/* The update reads none of the model's inputs, but its graph still has them. */
static plait_tensor blank_input(const plait_type *type) {
    static double zero;
    plait_tensor blank = plait_tensor_make(type->dtype ? type->dtype : PLAIT_F32, 0, NULL, &zero);
    for (; blank.rank < type->rank; blank.rank++)
        blank.dims[blank.rank] =
            plait_dim_is_number(type->dims[blank.rank]) ? type->dims[blank.rank] : 1;
    return blank;
}

plait_status plait_trainer_update(plait_trainer *trainer) {
    PLAIT_TRY(need_gradients(trainer));
    PLAIT_SCOPED_ARENA(arena);
    int32_t n_inputs = plait_model_input_count(trainer->model);
    const plait_tensor **inputs =
        PLAIT_NEW(&arena, const plait_tensor *, n_inputs + PLAIT_FEED_COUNT);
    plait_tensor *blanks = PLAIT_NEW(&arena, plait_tensor, n_inputs);
    plait_model *program = plait_trainer_program(trainer, PLAIT_PROGRAM_UPDATE);
    if (!inputs || !blanks || !program)
        return PLAIT_FAILED;
    for (int32_t i = 0; i < n_inputs; i++) {
        blanks[i] = blank_input(plait_model_input_type(trainer->model, i));
        inputs[i] = &blanks[i];
    }
    scalar scalars[PLAIT_FEED_ADDS];
    feed_optimiser(trainer, scalars, inputs + n_inputs);
    PLAIT_TRY(
        plait_model_run(program, &(plait_call){.size = sizeof(plait_call), .inputs = inputs}));
    trainer->steps++;
    trainer->passes = 0;
    return PLAIT_OK;
}

/* The name of the buffer that holds this weight's gradient, or NULL. */
static const char *gradient_of(const plait_trainer *trainer, const char *name) {
    if (need_gradients(trainer) != PLAIT_OK)
        return NULL;
    for (int32_t i = 0; i < trainer->weights.count; i++)
        if (strcmp(trainer->weights.at[i].name, name) == 0)
            return plait_model_output_name(trainer->gradients, i);
    plait_set_error("no weight named '%s' is trained", name);
    return NULL;
}

plait_status plait_trainer_read_gradient(plait_trainer *trainer, const char *name,
                                         const plait_tensor *to) {
    const char *buffer = gradient_of(trainer, name);
    return buffer ? plait_model_read(trainer->gradients, buffer, to) : PLAIT_FAILED;
}

plait_status plait_trainer_write_gradient(plait_trainer *trainer, const char *name,
                                          const plait_tensor *from) {
    const char *buffer = gradient_of(trainer, name);
    return buffer ? plait_model_write(trainer->gradients, buffer, from) : PLAIT_FAILED;
}
