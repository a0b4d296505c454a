// An operator in C++, com.example.Sort, which sorts the last axis of a float32 tensor with NaNs
// last. It uses the ABI's headers alone, as a plugin in any language could. No exception may cross
// them.
#include <plait/plugin.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace {

const plait_host *host;

plait_status shape(const plait_shape *call) noexcept {
    const plait_type &x = *call->inputs[0];
    if ((x.dtype != PLAIT_DTYPE_UNKNOWN && x.dtype != PLAIT_F32) || x.rank == 0)
        return host->fail("its input must be float32, and have an axis");
    plait_type &y = *call->outputs[0];
    y.dtype = PLAIT_F32;
    y.rank = x.rank;
    std::copy_n(x.dims, std::max(x.rank, 0), y.dims);
    return PLAIT_OK;
}

plait_status run(const plait_run *call) noexcept {
    const plait_tensor &x = *call->inputs[0];
    int64_t count = std::accumulate(x.dims, x.dims + x.rank, int64_t{1}, std::multiplies<>());
    int64_t length = x.dims[x.rank - 1];
    auto *y = static_cast<float *>(call->outputs[0]->data);
    std::copy_n(static_cast<const float *>(x.data), count, y);
    for (float *row = y; row < y + count; row += length)
        std::sort(row, row + length, [](float a, float b) { return !std::isnan(a) && !(a >= b); });
    return PLAIT_OK;
}

constexpr plait_op sort_operator() {
    plait_op op{};
    op.size = sizeof op;
    op.domain = "com.example";
    op.name = "Sort";
    op.min_inputs = op.max_inputs = op.min_outputs = op.max_outputs = 1;
    op.shape = shape;
    op.run = run;
    return op;
}

constexpr plait_op ops[] = {sort_operator(), {}};
constexpr const plait_op *tables[] = {ops, nullptr};

constexpr plait_plugin describe() {
    plait_plugin plugin{};
    plugin.size = sizeof plugin;
    plugin.abi_major = PLAIT_ABI_MAJOR;
    plugin.abi_minor = PLAIT_ABI_MINOR;
    plugin.summary = "The operator com.example.Sort, in C++";
    plugin.op_tables = tables;
    return plugin;
}

} // namespace

extern "C" __attribute__((visibility("default"))) const plait_plugin *
plait_plugin_entry(const plait_host *table) {
    static constexpr plait_plugin plugin = describe();
    if (!host)
        host = table;
    return &plugin;
}
