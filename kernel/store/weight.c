#include "kernel/store/weight.h"

#include <string.h>

#include "kernel/base/fork.h"
#include "sdk/base/deep.h"

/* Smaller weights are always copied, and are not worth giving back. */
enum { TRIM_BYTES = 16 << 10 };
/* From this size on a weight is too dear to copy only in case its file is overwritten. */
enum { STAYS_MAPPED_BYTES = 64 << 20 };

struct pack {
    struct pack *next;
    int64_t version; /* of the weight that `data` holds, or -1 */
    size_t bytes;
    void *data;
    chunk *holder;
    char format[];
};

static mapping *file_of(const weight *w) {
    return w->borrowed ? mappings_find(&w->module->files, w->borrowed) : NULL;
}

static void drop_pages(const weight *w) {
    mapping_drop_pages(file_of(w), w->borrowed, plait_tensor_bytes(&w->tensor));
}

static bool may_stay(const weight *w) {
    return !file_of(w) || plait_tensor_bytes(&w->tensor) >= STAYS_MAPPED_BYTES;
}

plait_status weight_check_file(const weight *w) {
    return mapping_check(file_of(w));
}

static plait_status copy_given(weight *w, const void *data) {
    plait_tensor from = w->tensor;
    from.data = (void *)data;
    if (!(w->owned = memory_allocate(plait_deep_bytes(&from))))
        return PLAIT_FAILED;
    w->tensor = plait_deep_copy(&from, w->owned);
    return PLAIT_OK;
}

/* In pieces, so that it is never held twice. */
static plait_status copy_borrowed(weight *w) {
    enum { PIECE = 4 << 20 };
    const mapping *file = file_of(w);
    size_t bytes = plait_tensor_bytes(&w->tensor);
    char *copy = mapping_check(file) == PLAIT_OK ? memory_allocate(bytes) : NULL;
    for (size_t done = 0; copy && done < bytes; done += PIECE) {
        const char *piece = (const char *)w->borrowed + done;
        size_t length = PLAIT_MIN(bytes - done, (size_t)PIECE);
        memcpy(copy + done, piece, length);
        mapping_drop_pages(file, piece, length);
    }
    if (!copy || mapping_check(file) != PLAIT_OK) {
        plait_free(copy);
        return PLAIT_FAILED;
    }
    w->tensor.data = w->owned = copy;
    return PLAIT_OK;
}

weight *weight_create(module *m, const plait_tensor *tensor, int32_t data_mode) {
    void *adopted = data_mode == PLAIT_DATA_ADOPT ? tensor->data : NULL;
    bool sound = plait_check_sizes(tensor->dtype, tensor->rank, tensor->dims) == PLAIT_OK;
    weight *w = sound ? memory_allocate(sizeof *w) : NULL;
    if (!w) {
        plait_free(adopted);
        return NULL;
    }
    *w = (weight){.module = m, .references = 1, .owned = adopted};
    w->tensor = plait_tensor_make(tensor->dtype, tensor->rank, tensor->dims, adopted);
    if (data_mode == PLAIT_DATA_BORROW && plait_tensor_bytes(&w->tensor) >= TRIM_BYTES) {
        w->borrowed = tensor->data;
        if ((uintptr_t)tensor->data % plait_dtype_bytes(tensor->dtype) == 0 && may_stay(w))
            w->tensor.data = tensor->data;
    } else if (!adopted && copy_given(w, tensor->data) != PLAIT_OK) {
        weight_release(w);
        return NULL;
    }
    return w;
}

weight *weight_retain(weight *w) {
    w->references++;
    return w;
}

void weight_release(weight *w) {
    if (!w || --w->references > 0)
        return;
    while (w->packs) {
        struct pack *next = w->packs->next;
        chunk_release(w->packs->holder);
        plait_free(w->packs);
        w->packs = next;
    }
    block_release(w->module->pipeline, &w->resident);
    plait_free(w->owned);
    plait_free(w);
}

plait_tensor weight_unaligned(const weight *w) {
    plait_tensor tensor = w->tensor;
    if (w->borrowed)
        tensor.data = (void *)w->borrowed;
    return tensor;
}

static plait_status check_kept(const weight *w) {
    if (w->borrowed || w->tensor.data)
        return PLAIT_OK;
    return PLAIT_FAIL("a weight was asked for after its kernel had called it unread");
}

const plait_tensor *weight_aligned(weight *w) {
    pthread_mutex_lock(&w->module->store_lock);
    plait_status status = check_kept(w);
    if (status == PLAIT_OK && !w->owned)
        status = w->tensor.data ? weight_check_file(w) : copy_borrowed(w);
    pthread_mutex_unlock(&w->module->store_lock);
    return status == PLAIT_OK ? &w->tensor : NULL;
}

const void *weight_data_for_runs(weight *w, bool any_alignment) {
    const plait_tensor *aligned = NULL;
    if (!(any_alignment && w->borrowed && may_stay(w)) && !(aligned = weight_aligned(w)))
        return NULL;
    const void *data = aligned ? aligned->data : w->borrowed;
    if (data == w->borrowed && file_of(w))
        file_of(w)->is_read_by_runs = true;
    return data;
}

static struct pack *find_or_add_pack(weight *w, const char *format, size_t bytes) {
    for (struct pack *pack = w->packs; pack; pack = pack->next)
        if (pack->bytes == bytes && strcmp(pack->format, format) == 0)
            return pack;
    size_t format_bytes = strlen(format) + 1;
    struct pack *pack = memory_allocate(sizeof *pack + format_bytes);
    chunk *holder = NULL;
    void *data = pack ? shelf_allocate(&w->module->packs, bytes, &holder) : NULL;
    if (!data) {
        plait_free(pack);
        return NULL;
    }
    *pack = (struct pack){
        .next = w->packs, .version = -1, .bytes = bytes, .data = data, .holder = holder};
    memcpy(pack->format, format, format_bytes);
    w->packs = pack;
    return pack;
}

static plait_status pack_borrowed(const weight *w, plait_pack_fn fill, void *arg, void *packed) {
    plait_tensor source = weight_unaligned(w);
    PLAIT_TRY(weight_check_file(w));
    PLAIT_TRY(fill(arg, &source, packed));
    drop_pages(w);
    return weight_check_file(w);
}

static plait_status refresh(weight *w, struct pack *pack, plait_pack_fn fill, void *arg) {
    if (pack->version == w->version)
        return PLAIT_OK;
    PLAIT_TRY(check_kept(w));
    PLAIT_TRY(weight_refresh_on(w, PLAIT_CPU));
    PLAIT_TRY(w->owned ? fill(arg, &w->tensor, pack->data)
                       : pack_borrowed(w, fill, arg, pack->data));
    pack->version = w->version;
    w->module->weights_packed++;
    return PLAIT_OK;
}

const void *weight_pack(weight *w, const char *format, size_t bytes, plait_pack_fn fill,
                        void *arg) {
    pthread_mutex_lock(&w->module->store_lock);
    struct pack *pack = find_or_add_pack(w, format, bytes);
    bool filled = pack && refresh(w, pack, fill, arg) == PLAIT_OK;
    pthread_mutex_unlock(&w->module->store_lock);
    return filled ? pack->data : NULL;
}

void weight_trim(weight *w) {
    bool irreplaceable = w->is_parameter || (w->is_source && !w->borrowed);
    if (w->readers > 0 || irreplaceable || plait_tensor_bytes(&w->tensor) < TRIM_BYTES)
        return;
    pthread_mutex_lock(&w->module->store_lock);
    if (w->owned) {
        plait_free(w->owned);
        w->tensor.data = w->owned = NULL;
    }
    drop_pages(w);
    pthread_mutex_unlock(&w->module->store_lock);
}

/* ---- Parameters */

plait_status weight_make_parameter(weight *w) {
    if (plait_is_pointer(w->tensor.dtype))
        return PLAIT_FAIL("a parameter must hold numbers");
    if (!w->owned)
        PLAIT_TRY(copy_borrowed(w));
    w->borrowed = NULL;
    w->is_parameter = true;
    return PLAIT_OK;
}

plait_status weight_reserve_on(weight *w, int32_t device) {
    if (w->resident.data)
        return PLAIT_OK;
    w->resident_version = -1;
    return block_reserve(w->module->pipeline, &w->resident, device, plait_tensor_bytes(&w->tensor));
}

plait_status weight_refresh_on(weight *w, int32_t device) {
    _Atomic int64_t *version = device == PLAIT_CPU ? &w->cpu_version : &w->resident_version;
    if (*version == w->version)
        return PLAIT_OK;
    plait_tensor resident = w->tensor;
    resident.data = w->resident.data;
    resident.device = w->resident.device;
    plait_status status = PLAIT_OK;
    HOLD_FORK;
    pthread_mutex_lock(&w->module->store_lock);
    if (*version != w->version)
        status = device == PLAIT_CPU
                     ? device_copy(w->module->pipeline, NULL, &w->tensor, &resident)
                     : device_copy(w->module->pipeline, NULL, &resident, &w->tensor);
    if (status == PLAIT_OK)
        *version = w->version;
    pthread_mutex_unlock(&w->module->store_lock);
    return status;
}

void weight_written_on(weight *w, int32_t device) {
    *(device == PLAIT_CPU ? &w->cpu_version : &w->resident_version) = ++w->version;
}
