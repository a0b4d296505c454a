/* The weights that go before and after a Fourier transform: windows, and the bands of the mel
 * scale. */

#include "plugins/ops/shared/gradients.h"
#include "plugins/ops/shared/lines.h"
#include "sdk/op/rules.h"
#include "sdk/op/upgrade.h"

/* ---- Windows */

UPGRADE(hamming_upgrade, 29) {
    draft_set_attr(d, (plait_attr)PLAIT_ATTR(FLOAT, "alpha", .f = 25.0 / 46));
    draft_set_attr(d, (plait_attr)PLAIT_ATTR(FLOAT, "beta", .f = 21.0 / 46));
    return draft_finish(d, results);
}

static plait_status taper_shape(const plait_shape *call) {
    plait_type *out = call->outputs[0];
    out->rank = 1;
    PLAIT_TRY(read_size(call, 0, &out->dims[0]));
    return need_dtype_attr(call->node, "output_datatype", PLAIT_COMPUTABLE_SET, &out->dtype);
}

/* The window a0 - a1 cos(t) + a2 cos(2t), over one turn. */
static plait_status sum_cosines(const plait_run *run, double a0, double a1, double a2) {
    const plait_tensor *out = run->outputs[0];
    int64_t period = out->dims[0] - !plait_attr_int(run->node, "periodic");
    for (int64_t i = 0; i < out->dims[0]; i++) {
        double c = cos(2 * M_PI * (double)i / (double)period);
        plait_store_double(out->dtype, out->data, i, a0 - a1 * c + a2 * (2 * c * c - 1));
    }
    return PLAIT_OK;
}

static plait_status hann_run(const plait_run *run) {
    return sum_cosines(run, 0.5, 0.5, 0);
}

static plait_status hamming_run(const plait_run *run) {
    return sum_cosines(run, plait_attr_float(run->node, "alpha"),
                       plait_attr_float(run->node, "beta"), 0);
}

static plait_status blackman_run(const plait_run *run) {
    return sum_cosines(run, 0.42, 0.5, 0.08);
}

/* ---- MelWeightMatrix */

enum { BANDS, DFT_LENGTH, SAMPLE_RATE, LOWER_EDGE, UPPER_EDGE };

static plait_status mel_shape(const plait_shape *call) {
    plait_graph *graph = call->graph;
    plait_type *out = call->outputs[0];
    plait_dim length = 0;
    for (int32_t i = SAMPLE_RATE; i <= UPPER_EDGE; i++) {
        PLAIT_TRY(plait_need_dtype(call, i, i == SAMPLE_RATE ? PLAIT_INDEX_SET : PLAIT_FLOAT_SET));
        PLAIT_TRY(plait_need_scalar(call, i));
    }
    out->rank = 2;
    PLAIT_TRY(read_size(call, DFT_LENGTH, &length));
    PLAIT_TRY(read_size(call, BANDS, &out->dims[1]));
    out->dims[0] = DIM(ADD, DIM(DIV, length, 2), 1);
    return need_dtype_attr(call->node, "output_datatype", PLAIT_COMPUTABLE_SET, &out->dtype);
}

static double number_in(const plait_run *run, int32_t index) {
    return plait_number_at(run->inputs[index], 0);
}

/* The bin of a triangle's corner. The corners are evenly spaced in mels, and stop a step short of
 * the upper edge. */
static double corner_bin(const plait_run *run, int64_t corner) {
    double low = log1p(number_in(run, LOWER_EDGE) / 700);
    double high = log1p(number_in(run, UPPER_EDGE) / 700);
    double hertz = 700 * expm1(low + (high - low) * (double)corner / (number_in(run, BANDS) + 2));
    return floor((number_in(run, DFT_LENGTH) + 1) * hertz / number_in(run, SAMPLE_RATE));
}

static plait_status mel_run(const plait_run *run) {
    const plait_tensor *out = run->outputs[0];
    double bins = (double)out->dims[0];
    fill(out, &(uint64_t){0});
    for (int64_t band = 0; band < out->dims[1]; band++) {
        double left = corner_bin(run, band), peak = corner_bin(run, band + 1);
        double right = corner_bin(run, band + 2);
        if (!(left >= 0 && left <= peak && peak <= right && peak < bins && right <= bins))
            return PLAIT_FAIL("the bands from %g to %g Hz do not lie in the spectrum of %g samples "
                              "a second",
                              number_in(run, LOWER_EDGE), number_in(run, UPPER_EDGE),
                              number_in(run, SAMPLE_RATE));
        for (int64_t bin = (int64_t)left; bin < (int64_t)PLAIT_MAX(right, peak + 1); bin++) {
            double at = (double)bin, foot = at < peak ? left : right;
            plait_store_double(out->dtype, out->data, bin * out->dims[1] + band,
                               at == peak ? 1 : (at - foot) / (peak - foot));
        }
    }
    return PLAIT_OK;
}

#define DATATYPE PLAIT_INT("output_datatype", PLAIT_F32)
#define TAPER_ATTRS DATATYPE, PLAIT_INT("periodic", 1)
#define TAPER(name, ...) PLAIT_OP(name, 1, 1, .size_inputs = 1, .shape = taper_shape, __VA_ARGS__)

const plait_op spectrogram_ops[] = {
    TAPER("HannWindow", .attrs = PLAIT_ATTRS(TAPER_ATTRS), .run = hann_run),
    TAPER("BlackmanWindow", .attrs = PLAIT_ATTRS(TAPER_ATTRS), .run = blackman_run),
    TAPER("HammingWindow",
          .attrs = PLAIT_ATTRS(TAPER_ATTRS, PLAIT_FLOAT("alpha", 0.54), PLAIT_FLOAT("beta", 0.46)),
          .upgrade = hamming_upgrade, .run = hamming_run),
    PLAIT_OP("MelWeightMatrix", 5, 5, .size_inputs = 1 << BANDS | 1 << DFT_LENGTH,
             .attrs = PLAIT_ATTRS(DATATYPE), .shape = mel_shape, .run = mel_run,
             .gradient = no_gradient),
    {0},
};
