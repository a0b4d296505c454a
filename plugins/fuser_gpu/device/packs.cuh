/* How a thread finds, reads, folds and writes its packs: see mapping.h. The generated text before
 * this sets OPERANDS, CONSTANTS, LANES, MAY_ADD and the type `place`, which holds any index. */
#ifdef __cplusplus

/* It stays in constant memory, where an array can be indexed by a variable. */
struct arguments : mapping {
    operand operands[OPERANDS];
    u64 constants[CONSTANTS];
};

#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define EACH_LANE UNROLLED for (int lane = 0; lane < LANES; lane++)
#define EACH_PACK ROLLED for (place index = me.first; index < (place)a.packs; index += (place)a.parts << a.team_bits)

/* ---- Finding */

/* One element of the domain, in each operand. */
struct cursor {
    place at[OPERANDS];
    int count; /* of the pack that starts there */
};

DEVICE place divide(place n, const divisor &by) {
    if constexpr (sizeof n == sizeof(u32))
        return (n + __umulhi(n, (u32)by.magic)) >> (int)by.shift;
    else
        return (n + __umul64hi(n, by.magic)) >> (int)by.shift;
}

DEVICE void step(const arguments &a, cursor &c, int axis, place elements) {
    UNROLLED for (int k = 0; k < OPERANDS; k++)
        c.at[k] += elements * (place)a.operands[k].strides[axis];
}

DEVICE void step_to_pack(const arguments &a, cursor &c, place index) {
    place left = (place)a.line - index * LANES;
    c.count = left < LANES ? (int)left : LANES;
    step(a, c, 0, index * LANES);
}

/* `index` counts through the axes from `axis` up to, but without, `end`. */
DEVICE void walk(const arguments &a, cursor &c, int axis, int end, place index) {
    ROLLED for (; axis < end; axis++) {
        place rest = divide(index, a.axes[axis]);
        step(a, c, axis, index - rest * (place)a.axes[axis].size);
        index = rest;
    }
}

/* A thread past the last row has no packs, but joins in its block's shuffles and barriers. */
struct worker {
    place row, part;
    int member;  /* of its team */
    place first; /* of its packs */
    bool leads;  /* it writes its team's totals */
    cursor start;
};

DEVICE worker find_worker(const arguments &a) {
    worker me = {};
    int below = threadIdx.x & ((1 << a.team_shift) - 1);
    int above = threadIdx.x >> (a.team_shift + a.team_bits);
    me.member = threadIdx.x >> a.team_shift & ((1 << a.team_bits) - 1);
    me.part = divide(blockIdx.x, a.row_blocks);
    place row_block = blockIdx.x - me.part * (place)a.row_blocks.size;
    place row = (row_block << (THREAD_BITS - a.team_bits)) + (above << a.team_shift | below);
    bool has_row = row < (place)a.rows;
    me.row = has_row ? row : 0;
    me.first = has_row ? (me.part << a.team_bits) + me.member : (place)a.packs;
    me.leads = has_row && me.member == 0;
    walk(a, me.start, a.n_inner, a.n_axes, me.row);
    return me;
}

DEVICE cursor find_pack(const arguments &a, cursor c, place index) {
    if (a.n_inner > 1) {
        place rest = divide(index, a.axes[0]);
        index -= rest * (place)a.axes[0].size;
        walk(a, c, 1, a.n_inner, rest);
    }
    step_to_pack(a, c, index);
    return c;
}

/* For a kernel without folds; false if this thread has none. Each cycle before a thread's loads is
 * one in which it has nothing in flight, so the usual case of one row takes a short cut. */
DEVICE bool find_only_pack(const arguments &a, cursor &c) {
    place index = (place)blockIdx.x * THREADS + threadIdx.x;
    c = {};
    if (a.n_axes > a.n_inner) {
        worker me = find_worker(a);
        index = me.first;
        c = me.start;
    }
    if (index >= (place)a.packs)
        return false;
    c = find_pack(a, c, index);
    return true;
}

/* ---- Reading and writing */

template <class T> struct pack { T lanes[LANES]; };

template <int bytes> struct word;
template <> struct word<2> { typedef u16 type; };
template <> struct word<4> { typedef u32 type; };
template <> struct word<8> { typedef uint2 type; };
template <> struct word<16> { typedef uint4 type; };
template <class T> using word_of = typename word<sizeof(pack<T>)>::type;

template <class T> DEVICE T *element(const arguments &a, const cursor &c, int k, int lane = 0) {
    return (T *)a.operands[k].data + (c.at[k] + lane * (place)a.operands[k].strides[0]);
}

/* The lanes past a row's end hold zeros. */
template <class T> DEVICE pack<T> load(const arguments &a, const cursor &c, int k) {
    if (a.operands[k].is_wide && c.count == LANES)
        return from_bits<pack<T>>(*(const word_of<T> *)element<T>(a, c, k));
    pack<T> p;
    EACH_LANE
        p.lanes[lane] = lane < c.count ? *element<T>(a, c, k, lane) : T();
    return p;
}

template <class T> DEVICE void store(const arguments &a, const cursor &c, int k, pack<T> p) {
    if (a.operands[k].skips)
        return;
    if (MAY_ADD && a.operands[k].adds) {
        pack<T> old = load<T>(a, c, k);
        EACH_LANE
            p.lanes[lane] = prim::add(old.lanes[lane], p.lanes[lane]);
    }
    if (a.operands[k].is_wide && c.count == LANES) {
        *(word_of<T> *)element<T>(a, c, k) = from_bits<word_of<T>>(p);
        return;
    }
    EACH_LANE
        if (lane < c.count)
            *element<T>(a, c, k, lane) = p.lanes[lane];
}

template <class T> DEVICE void store_for_row(const arguments &a, const worker &me, int k, T x) {
    T *to = element<T>(a, me.start, k);
    if (me.leads && me.part == 0 && !a.operands[k].skips)
        *to = MAY_ADD && a.operands[k].adds ? prim::add(*to, x) : x;
}

/* ---- Folding. The order depends on the mapping alone, so a run repeats bit for bit. */

/* All of the team get the same bits, as each joins the same two in the same order. */
template <class T, T join(T, T)> DEVICE T fold_team(const arguments &a, T x) {
    int bit = a.team_shift;
    int end = bit + a.team_bits;
    ROLLED for (; bit < end && bit < WARP_BITS; bit++) {
        T other = (T)__shfl_xor_sync(0xffffffff, +x, 1 << bit);
        x = threadIdx.x >> bit & 1 ? join(other, x) : join(x, other);
    }
    if (bit == end)
        return x;
    __shared__ T of_warps[THREADS];
    of_warps[threadIdx.x] = x;
    __syncthreads();
    int first = threadIdx.x & ~((1 << end) - (1 << bit));
    x = of_warps[first];
    ROLLED for (int warp = 1; warp < 1 << (end - bit); warp++)
        x = join(x, of_warps[first + (warp << bit)]);
    __syncthreads();
    return x;
}

DEVICE bool sweeps(const arguments &a, int stage) {
    return a.stage == ALL_STAGES || a.stage == stage;
}

/* Ends fold number `fold`, with what this thread has of it if this launch has swept its stage. */
template <class T, T join(T, T)>
DEVICE T finish(const arguments &a, const worker &me, int stage, int fold, T x) {
    place parts = a.parts, rows = a.rows;
    u64 *totals = a.totals + (fold * parts * rows + me.row);
    if (!sweeps(a, stage))
        for (place part = me.member; part < parts; part += 1 << a.team_bits)
            x = join(x, *(const T *)(totals + part * rows));
    x = fold_team<T, join>(a, x);
    if (a.stage == stage && me.leads)
        *(T *)(totals + me.part * rows) = x;
    return x;
}

#endif
