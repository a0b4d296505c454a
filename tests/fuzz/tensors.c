/* A .npy or .npz file. Every element of what is accepted is read. */
#include "sdk/base/deep.h"
#include "tests/fuzz/fuzz.h"
#include "tools/tensor_file.h"

static void read_through(plait_arena *arena, const plait_tensor *tensor) {
    insist(plait_check_sizes(tensor->dtype, tensor->rank, tensor->dims) == PLAIT_OK, "bad sizes");
    plait_deep_copy(tensor, plait_arena_allocate(arena, 1, plait_deep_bytes(tensor)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    PLAIT_SCOPED_ARENA(arena);
    const char *path = as_archive(data, size);
    plait_tensor one;
    plait_named_tensors all = {0};
    if (plait_read_npy(&arena, path, &one) == PLAIT_OK)
        read_through(&arena, &one);
    else if (plait_read_npz(&arena, path, &all) == PLAIT_OK)
        for (int32_t i = 0; i < all.count; i++)
            read_through(&arena, &all.at[i].tensor);
    return 0;
}
