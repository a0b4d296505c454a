/* Training a model, on the caller's buffers. Link with -lplait-train -lplait.
 *
 * A function that returns PLAIT_FAILED or NULL leaves a message in plait_last_error, and the
 * trainer still works. One thread at a time may use a trainer. Tensors lie on the CPU, with any
 * strides. */
#ifndef PLAIT_TRAIN_H
#define PLAIT_TRAIN_H

#include <plait/plait.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct plait_trainer plait_trainer;

enum {
    PLAIT_CROSS_ENTROPY = 0, /* of scores, against integer labels or class probabilities */
    PLAIT_MSE = 1,           /* the mean squared error */
    PLAIT_OUTPUT_IS_LOSS = 2 /* the model computes its own, as one number, and has no target */
};

/* A label that counts for nothing. */
#define PLAIT_IGNORED_LABEL (-100)

enum { PLAIT_ADAMW = 0, PLAIT_SGD = 1 };

/* The optimisers' numbers mean what they do in PyTorch. Lists end with NULL. All is copied. */
typedef struct plait_training {
    uint32_t size;
    int32_t loss;
    const char *output; /* that the loss is taken of; NULL for the first */

    int32_t optimizer;
    double learning_rate, weight_decay;
    double momentum;              /* of SGD */
    double beta1, beta2, epsilon; /* of AdamW */
    double max_norm;              /* of all gradients together; 0 for no clipping */
    bool lazy_embeddings;         /* rows that a batch does not look up keep weights and state */

    const char *const *wrt;    /* names or globs of what to train; NULL for all weights */
    const char *const *freeze; /* and of what to leave out */
    int64_t new_head;          /* if not 0, the last linear layer starts anew, with this width */
    uint64_t seed;             /* of dropout, and of a new head */
    /* Under mpirun, every rank is given the same batches, and works on its share of their rows. */
    bool data_parallel;
} plait_training;

/* PyTorch's, with cross-entropy as the loss. */
static inline plait_training plait_training_defaults(int32_t optimizer) {
    plait_training how;
    memset(&how, 0, sizeof how);
    how.size = sizeof how;
    how.optimizer = optimizer;
    how.learning_rate = 1e-3;
    how.weight_decay = optimizer == PLAIT_ADAMW ? 1e-2 : 0;
    how.beta1 = 0.9;
    how.beta2 = 0.999;
    how.epsilon = 1e-8;
    return how;
}

/* `config` and `how` may be NULL, for the defaults and AdamW. The config's default pipeline is
 * "train", and its `edit` runs first. */
PLAIT_API plait_trainer *plait_trainer_load(const char *path, const plait_config *config,
                                            const plait_training *how);
PLAIT_API plait_trainer *plait_trainer_load_bytes(const void *bytes, size_t length,
                                                  const plait_config *config,
                                                  const plait_training *how);
PLAIT_API void plait_trainer_free(plait_trainer *trainer);

/* The model in inference mode, with the weights as they are now. It belongs to the trainer. Run it
 * for predictions; plait_model_read and plait_model_write reach the weights that are trained. */
PLAIT_API plait_model *plait_trainer_model(plait_trainer *trainer);
PLAIT_API int32_t plait_trainer_weight_count(const plait_trainer *trainer);
PLAIT_API const char *plait_trainer_weight_name(const plait_trainer *trainer, int32_t index);
/* Its dtype and sizes, row-major and without data. */
PLAIT_API plait_tensor plait_trainer_weight_shape(const plait_trainer *trainer, int32_t index);

/* ---- Steps */

/* Axis 0 of each tensor is the batch's rows. There may be any number, also for a model whose batch
 * size is fixed. The target keeps the dtype and rank that it has in the first batch. */
typedef struct plait_batch {
    uint32_t size;
    const plait_tensor *const *inputs; /* in the model's order */
    const plait_tensor *target;        /* NULL for PLAIT_OUTPUT_IS_LOSS */
    /* Optional, as in a plait_call, and unheeded among several ranks. No weight is then trained.
     * After a batch's first piece, any failure also drops the gradients that wait for an update. */
    bool (*cancelled)(void *user);
    void *user;
} plait_batch;

typedef struct plait_score {
    double loss;     /* the mean */
    double accuracy; /* for cross-entropy; else NaN */
    int64_t count;   /* of what these are means over: labels that are not ignored, or elements */
} plait_score;

/* Forward, backward and update, as one plan. `loss` receives that of the weights before the step. A
 * loss that is not finite is no failure, but the step has then most likely ruined the weights. */
PLAIT_API plait_status plait_trainer_step(plait_trainer *trainer, const plait_batch *batch,
                                          double *loss);
/* In inference mode. It changes nothing. */
PLAIT_API plait_status plait_trainer_evaluate(plait_trainer *trainer, const plait_batch *batch,
                                              plait_score *score);
PLAIT_API plait_status plait_trainer_set_learning_rate(plait_trainer *trainer, double rate);

/* ---- A step in two halves, for those who want the gradients */

/* Adds the gradients of `factor` times the loss to those taken since the last step or update. */
PLAIT_API plait_status plait_trainer_backward(plait_trainer *trainer, const plait_batch *batch,
                                              double factor, double *loss);
/* After plait_trainer_backward, and before the update. The tensor is like the weight. */
PLAIT_API plait_status plait_trainer_read_gradient(plait_trainer *trainer, const char *name,
                                                   const plait_tensor *to);
PLAIT_API plait_status plait_trainer_write_gradient(plait_trainer *trainer, const char *name,
                                                    const plait_tensor *from);
/* Clips the gradients, and takes the optimiser's step. */
PLAIT_API plait_status plait_trainer_update(plait_trainer *trainer);

/* ---- Files. Each is replaced whole, or on failure left as it was. */

/* The model's ONNX file, with the weights as they are now. */
PLAIT_API plait_status plait_trainer_save(plait_trainer *trainer, const char *path);
/* All that a trainer of the same model and settings needs to go on exactly, but the
 * learning rate. */
PLAIT_API plait_status plait_trainer_save_checkpoint(plait_trainer *trainer, const char *path);
PLAIT_API plait_status plait_trainer_load_checkpoint(plait_trainer *trainer, const char *path);

#ifdef __cplusplus
}
#endif

#endif
