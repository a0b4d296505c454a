/* An ONNX file, from the reader through the passes to a run. */
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    plait_config config = small_config(size);
    exercise(plait_model_load_bytes(data, size, &config));
    return 0;
}
