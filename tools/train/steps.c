/* Running a trainer's programs on a batch.
 *
 * A batch is run whole if it can be. Otherwise it is cut into pieces, of the model's fixed size or
 * one for each rank. A piece that lacks rows is filled with repeated ones, whose factor is 0. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "tools/results.h"
#include "tools/train/rows.h"
#include "tools/train/trainer.h"

/* A batch's inputs and then its target, if it has one. */
typedef struct {
    plait_trainer *trainer;
    plait_arena arena;
    const plait_tensor **tensors;
    int32_t n_inputs, n_tensors;
    int64_t rows, piece_rows;
    int64_t rounds; /* in each, every rank runs one piece */
} cutting;

#define SCOPED_CUTTING(name) __attribute__((cleanup(free_cutting))) cutting name = {0}

static void free_cutting(cutting *cut) {
    plait_arena_free(&cut->arena);
}

/* ---- Cutting */

static plait_status check_tensor(const cutting *cut, const plait_tensor *tensor) {
    if (!tensor || tensor->size < sizeof *tensor)
        return PLAIT_FAIL("it is missing, or its `size` is not set");
    PLAIT_TRY(plait_check_sizes(tensor->dtype, tensor->rank, tensor->dims));
    if (tensor->device > PLAIT_CPU || (!tensor->data && plait_tensor_count(tensor) > 0))
        return PLAIT_FAIL("it has no data on the CPU");
    return PLAIT_OK;
}

static plait_text name_of(const cutting *cut, int32_t index) {
    plait_text name = {""};
    if (index < cut->n_inputs)
        plait_text_add(&name, "input '%s'", plait_model_input_name(cut->trainer->model, index));
    else
        plait_text_add(&name, "the target");
    return name;
}

/* Rows must agree if the batch is to be cut. Otherwise that is for the model to say. */
static plait_status count_pieces(cutting *cut) {
    const plait_trainer *trainer = cut->trainer;
    int32_t first = 0;
    while (first < cut->n_tensors && cut->tensors[first]->rank == 0)
        first++;
    cut->rows = first < cut->n_tensors ? cut->tensors[first]->dims[0] : 1;
    if (cut->rows == 0)
        return PLAIT_FAIL("the batch has no rows");
    cut->piece_rows =
        trainer->fixed_rows ? trainer->fixed_rows : plait_ceil_div(cut->rows, trainer->n_ranks);
    cut->rounds = plait_ceil_div(cut->rows, cut->piece_rows * trainer->n_ranks);
    for (int32_t i = first; cut->piece_rows != cut->rows && i < cut->n_tensors; i++)
        if (cut->tensors[i]->rank > 0 ? cut->tensors[i]->dims[0] != cut->rows : i == cut->n_inputs)
            return PLAIT_FAIL("%s is %s, but %s has %" PRId64 " rows", name_of(cut, i).text,
                              plait_tensor_text(cut->tensors[i]).text, name_of(cut, first).text,
                              cut->rows);
    return PLAIT_OK;
}

static plait_status start_cutting(cutting *cut, plait_trainer *trainer, const plait_batch *batch) {
    if (batch->size < sizeof *batch)
        return PLAIT_FAIL("the batch's `size` is not set");
    bool has_target = trainer->loss.kind != PLAIT_OUTPUT_IS_LOSS;
    if (batch->target && !has_target)
        return PLAIT_FAIL("the model's output is the loss, so it takes no target");
    cut->trainer = trainer;
    cut->n_inputs = plait_model_input_count(trainer->model);
    cut->n_tensors = cut->n_inputs + has_target;
    if (!(cut->tensors = PLAIT_NEW(&cut->arena, const plait_tensor *, cut->n_tensors)))
        return PLAIT_FAILED;
    for (int32_t i = 0; i < cut->n_tensors; i++) {
        cut->tensors[i] = i == cut->n_inputs ? batch->target
                          : batch->inputs    ? batch->inputs[i]
                                             : NULL;
        if (check_tensor(cut, cut->tensors[i]) != PLAIT_OK)
            return PLAIT_FAIL_IN("%s", name_of(cut, i).text);
    }
    return count_pieces(cut);
}

typedef struct {
    int64_t rows;                /* that count */
    const plait_tensor **inputs; /* the model's, with room for a program's further ones */
    const plait_tensor *target;
} piece;

static plait_status fill_up(cutting *cut, const plait_tensor *whole, int64_t first, int64_t count,
                            plait_tensor *part) {
    int64_t *rows = PLAIT_NEW(&cut->arena, int64_t, cut->piece_rows);
    if (!rows || plait_allocate_rows(&cut->arena, whole, cut->piece_rows, part) != PLAIT_OK)
        return PLAIT_FAILED;
    for (int64_t i = 0; i < cut->piece_rows; i++)
        rows[i] = first + i % count;
    plait_gather_rows(part, whole, rows);
    return PLAIT_OK;
}

static plait_status cut_piece(cutting *cut, int64_t index, piece *p) {
    int64_t first = PLAIT_MIN(index * cut->piece_rows, cut->rows);
    p->rows = PLAIT_MIN(cut->piece_rows, cut->rows - first);
    p->inputs = PLAIT_NEW(&cut->arena, const plait_tensor *, cut->n_inputs + PLAIT_FEED_COUNT);
    plait_tensor *parts = PLAIT_NEW(&cut->arena, plait_tensor, cut->n_tensors);
    if (!p->inputs || !parts)
        return PLAIT_FAILED;
    /* A rank that has no rows still takes part in the sums. */
    int64_t count = p->rows ? p->rows : 1;
    first = p->rows ? first : 0;
    for (int32_t i = 0; i < cut->n_tensors; i++) {
        if (cut->piece_rows == cut->rows)
            parts[i] = *cut->tensors[i];
        else if (count < cut->trainer->fixed_rows)
            PLAIT_TRY(fill_up(cut, cut->tensors[i], first, count, &parts[i]));
        else
            parts[i] = plait_view_rows(cut->tensors[i], first, count);
        p->inputs[i] = &parts[i];
    }
    p->target = p->inputs[cut->n_inputs];
    return PLAIT_OK;
}

/* ---- The first batch */

static plait_status fit_loss(cutting *cut) {
    plait_trainer *trainer = cut->trainer;
    if (trainer->has_seen_batch)
        return PLAIT_UNCHANGED;
    PLAIT_SCOPED_RESULTS(results);
    piece p;
    PLAIT_TRY(cut_piece(cut, 0, &p));
    PLAIT_TRY(plait_results_compute(&results, trainer->model, p.inputs));
    const plait_named_tensor *scores = &results.outputs.at[trainer->output];
    if (plait_loss_fit(&trainer->loss, &scores->tensor, p.target) != PLAIT_OK)
        return PLAIT_FAIL_IN("output '%s'", scores->name);
    trainer->has_seen_batch = true;
    return PLAIT_OK;
}

plait_status plait_trainer_see_batch(plait_trainer *trainer, const plait_batch *batch) {
    SCOPED_CUTTING(cut);
    PLAIT_TRY(start_cutting(&cut, trainer, batch));
    return fit_loss(&cut);
}

/* Where the number of classes goes with the inputs' sizes, only the run can check the labels. */
static plait_status count_terms(const cutting *cut, int64_t *count) {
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
static plait_status make_factors(cutting *cut, const piece *p, double factor,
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
static plait_status run_round(cutting *cut, plait_model *program, int64_t round, double factor,
                              double *sums) {
    const plait_trainer *trainer = cut->trainer;
    piece p;
    plait_tensor factors;
    PLAIT_TRY(cut_piece(cut, round * trainer->n_ranks + trainer->rank, &p));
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
                       .seed = plait_hash(moment, sizeof moment, trainer->how.seed) | 1};
    PLAIT_TRY(plait_model_run(program, &call));
    for (int32_t i = 0; i < PLAIT_COUNT(results); i++)
        sums[i] += plait_load_double(factors.dtype, &results[i].element, 0);
    return PLAIT_OK;
}

static plait_status run_pieces(cutting *cut, plait_program which, double factor,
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
    SCOPED_CUTTING(cut);
    PLAIT_TRY(start_cutting(&cut, trainer, batch));
    return run_pieces(&cut, PLAIT_PROGRAM_EVALUATE, 1, score);
}

plait_status plait_trainer_backward(plait_trainer *trainer, const plait_batch *batch, double factor,
                                    double *loss) {
    if (!isfinite(factor) || factor == 0)
        return PLAIT_FAIL("the factor is %g, but must be finite and not 0", factor);
    SCOPED_CUTTING(cut);
    plait_score score;
    PLAIT_TRY(start_cutting(&cut, trainer, batch));
    PLAIT_TRY(run_pieces(&cut, PLAIT_PROGRAM_BACKWARD, factor, &score));
    *loss = score.loss;
    return PLAIT_OK;
}

plait_status plait_trainer_step(plait_trainer *trainer, const plait_batch *batch, double *loss) {
    SCOPED_CUTTING(cut);
    plait_score score;
    PLAIT_TRY(start_cutting(&cut, trainer, batch));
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
