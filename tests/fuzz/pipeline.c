/* An INI file. Any pipeline that is accepted, and can run the graph, gives the right answer. */
#include <math.h>

#include "sdk/base/tensor.h"
#include "tests/fuzz/fuzz.h"

static const char GRAPH[] = "graph (x: f32[1,1,2,2]) {"
                            "  c = Conv(x, f32[1,1,1,1] {2})  r = Relu(c)"
                            "  w = Neg(f32[2,2] {-1, 0, 0, -3})  m = MatMul(r, w)  a = Add(m, x)"
                            "  y = ReduceSum<keepdims=0>(a)  return y }";
static const float INPUT[] = {1, -2, 3, 4};
static const float ANSWER = 38;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    plait_config config = {sizeof config, .threads = 1, as_file(data, size)};
    plait_model *model = plait_model_parse(GRAPH, &config);
    plait_tensor x = plait_tensor_make(PLAIT_F32, 4, (int64_t[]){1, 1, 2, 2}, (void *)INPUT);
    plait_tensor y = plait_tensor_make(PLAIT_F32, 0, NULL, &(float){NAN});
    plait_call call = {sizeof call, (const plait_tensor *[]){&x}, (plait_tensor *[]){&y}};
    if (model && plait_model_run(model, &call) == PLAIT_OK)
        insist(*(float *)y.data == ANSWER, "the answer is wrong");
    plait_model_free(model);
    return 0;
}
