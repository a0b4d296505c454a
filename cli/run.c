/* plait run, and plait grad, which runs the model that --wrt makes */
#include <inttypes.h>
#include <math.h>

#include "cli/job.h"
#include "cli/print.h"
#include "cli/terminal.h"
#include "sdk/base/deep.h"
#include "tools/results.h"

enum { ELEMENTS_SHOWN = 8 };

/* NaNs are counted, and left out of the rest. */
typedef struct summary {
    double least, most, mean;
    int64_t nans;
} summary;

static summary summarise(const plait_tensor *tensor) {
    summary out = {.least = NAN, .most = NAN};
    int64_t count = tensor->dtype == PLAIT_STRING ? 0 : plait_tensor_count(tensor);
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        double value = plait_load_double(tensor->dtype, tensor->data, i);
        out.least = fmin(out.least, value);
        out.most = fmax(out.most, value);
        out.nans += isnan(value) != 0;
        sum += isnan(value) ? 0 : value;
    }
    out.mean = count > out.nans ? sum / (double)(count - out.nans) : NAN;
    return out;
}

static void print_element(const plait_tensor *tensor, int64_t index) {
    if (tensor->dtype == PLAIT_STRING)
        printf("\"%s\"", printable(((const char **)tensor->data)[index]).text);
    else if (plait_is_float(tensor->dtype) || plait_is_narrow(tensor->dtype))
        printf("%.6g", plait_load_double(tensor->dtype, tensor->data, index));
    else if (plait_is_signed(tensor->dtype))
        printf("%" PRId64, plait_load_int(tensor->dtype, tensor->data, index));
    else
        printf("%" PRIu64, (uint64_t)plait_load_int(tensor->dtype, tensor->data, index));
}

static void print_output(const plait_named_tensor *output) {
    const plait_tensor *tensor = &output->tensor;
    int64_t count = plait_tensor_count(tensor);
    summary about = summarise(tensor);
    printf("%s: %s", printable(output->name).text, plait_tensor_text(tensor).text);
    if (count > 1 && tensor->dtype != PLAIT_STRING)
        printf("  min %.6g  max %.6g  mean %.6g", about.least, about.most, about.mean);
    if (about.nans)
        printf("  NaNs %" PRId64, about.nans);
    fputs("\n  [", stdout);
    for (int64_t i = 0; i < count && i < ELEMENTS_SHOWN; i++) {
        fputs(i ? ", " : "", stdout);
        print_element(tensor, i);
    }
    puts(count > ELEMENTS_SHOWN ? ", ...]" : "]");
}

static json_t *output_json(const plait_named_tensor *output) {
    const plait_tensor *tensor = &output->tensor;
    summary about = summarise(tensor);
    return json_pack("{so ss so so so so sI}", "name", plait_json_text(output->name), "dtype",
                     plait_dtype_name(tensor->dtype), "shape",
                     plait_json_integers(tensor->dims, tensor->rank), "min",
                     plait_json_number(about.least), "max", plait_json_number(about.most), "mean",
                     plait_json_number(about.mean), "nans", (json_int_t)about.nans);
}

static plait_status deliver(const arguments *args, const plait_named_tensors *outputs) {
    if (args->output)
        PLAIT_TRY(plait_write_npz(args->output, outputs));

    if (args->json) {
        json_t *list = json_array();
        for (int32_t i = 0; i < outputs->count; i++)
            list = plait_json_append(list, output_json(&outputs->at[i]));
        return print_json(json_pack("{so}", "outputs", list));
    }
    for (int32_t i = 0; !args->output && i < outputs->count; i++)
        print_output(&outputs->at[i]);
    return PLAIT_OK;
}

/* A sequence or an optional counts as the tensors in it: NAME.0, NAME.1 and so on. */
static plait_status add_tensors(plait_arena *arena, plait_named_tensors *all, const char *name,
                                const plait_tensor *tensor) {
    if (!name)
        return PLAIT_FAILED;
    if (tensor->dtype != PLAIT_LIST)
        return PLAIT_PUSH(arena, *all, (plait_named_tensor){name, *tensor});
    const plait_list *list = plait_list_of(tensor);
    for (int64_t i = 0; i < list->count; i++)
        PLAIT_TRY(
            add_tensors(arena, all, plait_format(arena, "%s.%" PRId64, name, i), list->items[i]));
    return PLAIT_OK;
}

static plait_status run_and_deliver(const arguments *args, job *work, int32_t first_output) {
    if (plait_ends_with(args->output, ".npy"))
        return PLAIT_FAIL("cannot write %s: the outputs go into a .npz archive", args->output);
    PLAIT_SCOPED_RESULTS(results);
    PLAIT_TRY(job_gather_inputs(work, args));
    show_status("running");
    PLAIT_TRY(plait_results_compute(&results, work->model, work->inputs));
    clear_status();
    plait_named_tensors tensors = {0};
    for (int32_t i = first_output; i < results.outputs.count; i++)
        PLAIT_TRY(add_tensors(args->arena, &tensors, results.outputs.at[i].name, results.slots[i]));
    return deliver(args, &tensors);
}

static plait_status run(const arguments *args, job *work) {
    return run_and_deliver(args, work, 0);
}

static plait_status grad(const arguments *args, job *work) {
    return run_and_deliver(args, work, 1);
}

static error_t parse_grad(int key, char *text, struct argp_state *state) {
    const arguments *args = state->input;
    if (key == ARGP_KEY_END && args->model && !args->wrt.count)
        argp_error(state, "--wrt must say which gradients to take, as in --wrt weights");
    return ARGP_ERR_UNKNOWN;
}

const command run_command = {
    .name = "run",
    .summary = "Run a model once, and save or summarise its outputs",
    .examples = "  plait run model.onnx --input inputs.npz --output outputs.npz\n"
                "  plait run model.onnx --input ids=ids.npy --input mask=mask.npy\n"
                "  plait run model.onnx --shape x=1x3x224x224 --pipeline reference",
    .options = (const struct argp_option[]){{"output", FLAG_OUTPUT, "FILE.npz", 0,
                                             "Save the outputs, in place of printing a summary"},
                                            {0}},
    .run_on_model = run,
};

const command grad_command = {
    .name = "grad",
    .summary = "Take gradients of the sum of the first output",
    .examples = "  plait grad model.onnx --input inputs.npz --wrt weights --output gradients.npz\n"
                "  plait grad model.onnx --shape x=1x3x224x224 --wrt 'x,layer4.*'",
    .options = (const struct argp_option[]){{"output", FLAG_OUTPUT, "FILE.npz", 0,
                                             "Save the gradients, in place of printing a summary"},
                                            {0}},
    .parse = parse_grad,
    .run_on_model = grad,
};
