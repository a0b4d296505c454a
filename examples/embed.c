/* Runs a model from C, on inputs of ones, and prints its first output.
 *
 *     cc embed.c $(plait config --embed --cflags --libs) -o embed
 *     ./embed demo.onnx
 *
 * The model must take one float32 input. A size that it leaves open is taken to be 1. */
#include <plait/plait.h>
#include <stdio.h>
#include <stdlib.h>

static int fail(void) {
    fprintf(stderr, "%s\n", plait_last_error());
    return EXIT_FAILURE;
}

/* With strides of 0, one number stands for a whole tensor. */
static plait_tensor ones_like(const plait_type *type) {
    static float one = 1;
    plait_tensor tensor = {
        .size = sizeof tensor, .dtype = PLAIT_F32, .rank = type->rank, .data = &one};
    for (int32_t axis = 0; axis < type->rank; axis++)
        tensor.dims[axis] = PLAIT_DIM_IS_NUMBER(type->dims[axis]) ? type->dims[axis] : 1;
    return tensor;
}

static int run(plait_model *model) {
    if (plait_model_input_count(model) != 1 || plait_model_output_count(model) != 1) {
        fputs("the model must have one input and one output\n", stderr);
        return EXIT_FAILURE;
    }
    plait_tensor input = ones_like(plait_model_input_type(model, 0));
    plait_tensor output = {.size = sizeof output}; /* with no data, so Plait allocates it */
    plait_call call = {.size = sizeof call,
                       .inputs = (const plait_tensor *[]){&input},
                       .outputs = (plait_tensor *[]){&output}};
    if (plait_model_run(model, &call) != PLAIT_OK)
        return fail();
    int64_t count = output.dtype == PLAIT_F32;
    for (int32_t axis = 0; axis < output.rank; axis++)
        count *= output.dims[axis];
    for (int64_t i = 0; i < count; i++)
        printf("%.9g\n", ((const float *)output.data)[i]);
    plait_free(output.data);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    if (argc != 2) {
        fputs("usage: embed MODEL.onnx\n", stderr);
        return 2;
    }
    plait_model *model = plait_model_load(argv[1], NULL);
    int status = model ? run(model) : fail();
    plait_model_free(model);
    return status;
}
