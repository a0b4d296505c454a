/* Fine-tunes an image classifier from C, with no Python anywhere.
 *
 *     cc finetune.c -lplait-train -lplait -o finetune
 *     ./finetune demo.onnx tuned.onnx
 *
 * The model gets a new head, and learns to tell reddish pictures from bluish ones. It must take one
 * input, of float32[N,3,64,64]. */
#include <plait/train.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 8, CHANNELS = 3, SIDE = 64, STEPS = 20 };

static float pixels[ROWS][CHANNELS][SIDE][SIDE];
static int64_t labels[ROWS];

/* Stands in for your own data. */
static void draw_pictures(void) {
    static uint32_t noise = 1;
    for (int row = 0; row < ROWS; row++) {
        labels[row] = row % 2;
        for (int channel = 0; channel < CHANNELS; channel++)
            for (int pixel = 0; pixel < SIDE * SIDE; pixel++) {
                noise = noise * 1664525 + 1013904223;
                pixels[row][channel][pixel / SIDE][pixel % SIDE] =
                    (float)noise * 0x1p-32F + (float)(channel == 2 * labels[row]);
            }
    }
}

static const plait_tensor images = {
    .size = sizeof images,
    .dtype = PLAIT_F32,
    .rank = 4,
    .data = pixels,
    .dims = {ROWS, CHANNELS, SIDE, SIDE},
    .strides = {CHANNELS * SIDE * SIDE, SIDE *SIDE, SIDE, 1},
};
static const plait_tensor target = {
    .size = sizeof target,
    .dtype = PLAIT_I64,
    .rank = 1,
    .data = labels,
    .dims = {ROWS},
    .strides = {1},
};

static bool fine_tune(plait_trainer *trainer, double rate, plait_score *score) {
    const plait_tensor *inputs[] = {&images};
    plait_batch batch = {.size = sizeof batch, .inputs = inputs, .target = &target};
    for (int step = 0; step < STEPS; step++) {
        double loss;
        draw_pictures();
        if (plait_trainer_set_learning_rate(trainer, rate * (STEPS - step) / STEPS) != PLAIT_OK ||
            plait_trainer_step(trainer, &batch, &loss) != PLAIT_OK)
            return false;
        printf("step %2d  loss %.4f\n", step + 1, loss);
    }
    draw_pictures();
    return plait_trainer_evaluate(trainer, &batch, score) == PLAIT_OK;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("usage: finetune MODEL.onnx TUNED.onnx\n", stderr);
        return 2;
    }
    plait_training how = plait_training_defaults(PLAIT_ADAMW);
    how.learning_rate = 0.02;
    how.max_norm = 1;
    how.new_head = 2;
    how.freeze = (const char *[]){"stem_*", "block_*", "scale", "shift", NULL};

    plait_score score;
    plait_trainer *trainer = plait_trainer_load(argv[1], NULL, &how);
    bool done = trainer && fine_tune(trainer, how.learning_rate, &score) &&
                plait_trainer_save(trainer, argv[2]) == PLAIT_OK;
    if (done)
        printf("on new pictures: loss %.4f, accuracy %.0f%%\n", score.loss, 100 * score.accuracy);
    else
        fprintf(stderr, "finetune: %s\n", plait_last_error());
    plait_trainer_free(trainer);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
