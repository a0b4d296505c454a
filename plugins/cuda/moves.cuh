/* The kernels that move elements by strides and indices, and their argument, which C shares.
 *
 * Each walks a shape. An element's place in `near` comes from strides alone. Its place in `far`
 * comes from strides and from a tuple of indices, each of which picks along one axis. */

enum { MOVE_AXES = 10, MOVE_THREADS = 256 };
enum { NEAR, FAR, TUPLE, MOVE_OPERANDS };

/* An index that a kernel found out of range. `length` is -1 while there is none. */
typedef struct {
    long long index, length;
} bad_index;

typedef struct {
    char *near, *far;
    long long count, dims[MOVE_AXES];
    long long strides[MOVE_OPERANDS][MOVE_AXES]; /* in bytes, but TUPLE's in tuples */
    int rank, unit;                              /* the bytes that a thread moves at once */

    const void *indices;
    int index_bytes, picks; /* the indices in a tuple: none for a plain copy */
    long long pick_lengths[MOVE_AXES], pick_strides[MOVE_AXES];
    bad_index *fault;

    /* For sums. A tuple can meet only those in its line of `rivals`, which lie `spacing` apart. */
    long long tuples, rivals, spacing;
    long long bytes_per_tuple; /* in `near` */
    long long *links; /* twice the distance to the next equal tuple, plus 1 if none comes before */
} move;

#ifdef __cplusplus

#define EACH(i, count)                                                                             \
    for (long long i = (long long)blockIdx.x * MOVE_THREADS + threadIdx.x; i < (count);            \
         i += (long long)gridDim.x * MOVE_THREADS)

struct place {
    long long near, far, tuple;
};

/* A 32-bit division takes a fraction of the time. */
static __device__ __forceinline__ place locate(const move &m, long long i) {
    place p = {0, 0, 0};
    for (int axis = m.rank - 1; axis >= 0; axis--) {
        long long length = m.dims[axis];
        long long rest = axis == 0       ? 0
                         : m.count >> 32 ? i / length
                                         : (unsigned)i / (unsigned)length;
        long long index = i - rest * length;
        p.near += index * m.strides[NEAR][axis];
        p.far += index * m.strides[FAR][axis];
        p.tuple += index * m.strides[TUPLE][axis];
        i = rest;
    }
    return p;
}

/* Adds what the tuple picks to `offset`, or reports it. */
static __device__ __forceinline__ bool pick(const move &m, long long tuple, long long &offset) {
    for (int k = 0; k < m.picks; k++) {
        long long at = tuple * m.picks + k, length = m.pick_lengths[k];
        long long index =
            m.index_bytes == 4 ? ((const int *)m.indices)[at] : ((const long long *)m.indices)[at];
        if (index < -length || index >= length) {
            m.fault->index = index;
            m.fault->length = length;
            return false;
        }
        offset += (index < 0 ? index + length : index) * m.pick_strides[k];
    }
    return true;
}

template <class T> static __device__ __forceinline__ void fetch_as(const move &m) {
    EACH(i, m.count) {
        place p = locate(m, i);
        if (pick(m, p.tuple, p.far))
            *(T *)(m.near + p.near) = *(const T *)(m.far + p.far);
        else
            for (int byte = 0; byte < m.unit; byte++)
                m.near[p.near + byte] = 0;
    }
}

/* From far to near. */
extern "C" __global__ void __launch_bounds__(256) fetch(const __grid_constant__ move m) {
    if (m.unit == 16)
        fetch_as<uint4>(m);
    else if (m.unit == 8)
        fetch_as<uint2>(m);
    else if (m.unit == 4)
        fetch_as<unsigned>(m);
    else if (m.unit == 2)
        fetch_as<unsigned short>(m);
    else
        fetch_as<unsigned char>(m);
}

/* How far the nearest equal tuple lies, within so many steps; or 0. */
static __device__ __forceinline__ long long distance_to_equal(const move &m, long long tuple,
                                                              long long step, long long steps) {
    long long own = 0;
    if (!pick(m, tuple, own))
        return 0;
    for (long long k = 1; k <= steps; k++) {
        long long other = 0;
        if (pick(m, tuple + k * step, other) && other == own)
            return k * m.spacing;
    }
    return 0;
}

extern "C" __global__ void __launch_bounds__(256) link_equals(const __grid_constant__ move m) {
    EACH(tuple, m.tuples) {
        long long before = tuple / m.spacing % m.rivals;
        m.links[tuple] = 2 * distance_to_equal(m, tuple, m.spacing, m.rivals - 1 - before) +
                         (distance_to_equal(m, tuple, -m.spacing, before) == 0);
    }
}

template <class T> static __device__ __forceinline__ void send_back_as(const move &m) {
    EACH(i, m.count) {
        place p = locate(m, i);
        if (m.links[p.tuple] % 2 == 0 || !pick(m, p.tuple, p.far))
            continue;
        double sum = 0;
        for (long long step = 1; step > 0; p.tuple += step, p.near += step * m.bytes_per_tuple) {
            sum += *(const T *)(m.near + p.near);
            step = m.links[p.tuple] / 2;
        }
        *(T *)(m.far + p.far) = (T)sum;
    }
}

/* From near to far, after link_equals. The first of the elements that meet sums them all, in order,
 * where atomic additions would give other bits in each run. */
extern "C" __global__ void __launch_bounds__(256) send_back(const __grid_constant__ move m) {
    if (m.unit == 8)
        send_back_as<double>(m);
    else
        send_back_as<float>(m);
}

#endif
