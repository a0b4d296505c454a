/* A checkpoint of the model in $FUZZ_MODEL. Whether or not it is accepted, the trainer still works.
 */
#include <plait/train.h>
#include <stdlib.h>

#include "sdk/base/tensor.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static plait_trainer *trainer;
    if (!trainer) {
        plait_config config = small_config(0);
        config.pipeline = "train";
        trainer = plait_trainer_load(getenv("FUZZ_MODEL"), &config, NULL);
        insist(trainer, "the model does not load");
    }
    plait_trainer_load_checkpoint(trainer, as_archive(data, size));
    plait_tensor x = plait_tensor_make(PLAIT_F32, 2, (int64_t[]){1, 2}, (float[]){1, 2});
    plait_tensor label = plait_tensor_make(PLAIT_I64, 1, (int64_t[]){1}, (int64_t[]){1});
    plait_batch batch = {sizeof batch, (const plait_tensor *[]){&x}, &label};
    insist(plait_trainer_step(trainer, &batch, &(double){0}) == PLAIT_OK, "the step failed");
    return 0;
}
