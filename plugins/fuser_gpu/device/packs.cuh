/* How a thread finds, reads, folds and writes its packs: see mapping.h. The generated text before
 * this sets OPERANDS, CONSTANTS and LANES.
 *
 * Layouts are told apart as the kernel runs, so one kernel serves every size and stride. Memory is
 * so much slower than arithmetic that this leaves room for 64-bit indices throughout, too. */
#ifdef __cplusplus

/* It stays in constant memory, where an array can be indexed by a variable. */
struct arguments : mapping {
    operand operands[OPERANDS];
    u64 constants[CONSTANTS];
};

#define UNROLLED _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define EACH_LANE UNROLLED for (int lane = 0; lane < LANES; lane++)
#define EACH_PACK ROLLED for (i64 index = me.first; index < a.packs; index += a.parts << a.team_bits)

/* ---- Finding */

/* One place in the domain, in each operand. */
struct cursor {
    char *at[OPERANDS];
    int count; /* of the pack that starts there */
};

DEVICE i64 divide(i64 n, const divisor &by) {
    return (i64)((n + __umul64hi(n, by.magic)) >> (int)by.shift);
}

DEVICE void step(const arguments &a, cursor &c, int axis, i64 elements) {
    UNROLLED for (int k = 0; k < OPERANDS; k++)
        c.at[k] += elements * a.operands[k].strides[axis];
}

/* `index` counts through the axes from `axis` up to, but without, `end`. */
DEVICE void walk(const arguments &a, cursor &c, int axis, int end, i64 index) {
    ROLLED for (; axis < end; axis++) {
        i64 rest = divide(index, a.axes[axis]);
        step(a, c, axis, index - rest * a.axes[axis].size);
        index = rest;
    }
}

/* A thread past the last row has no packs, but joins in its block's shuffles and barriers. */
struct worker {
    i64 row, part;
    int member; /* of its team */
    i64 first;  /* of its packs */
    bool leads; /* it writes its team's totals */
    cursor start;
};

DEVICE worker find_worker(const arguments &a) {
    worker me;
    int below = threadIdx.x & ((1 << a.team_shift) - 1);
    int above = threadIdx.x >> (a.team_shift + a.team_bits);
    me.member = threadIdx.x >> a.team_shift & ((1 << a.team_bits) - 1);
    me.part = divide(blockIdx.x, a.row_blocks);
    i64 row_block = blockIdx.x - me.part * a.row_blocks.size;
    i64 row = (row_block << (THREAD_BITS - a.team_bits)) + (above << a.team_shift | below);
    me.row = row < a.rows ? row : 0;
    me.first = row < a.rows ? (me.part << a.team_bits) + me.member : a.packs;
    me.leads = row < a.rows && me.member == 0;
    UNROLLED for (int k = 0; k < OPERANDS; k++)
        me.start.at[k] = a.operands[k].data;
    walk(a, me.start, a.n_inner, a.n_axes, me.row);
    return me;
}

DEVICE cursor find_pack(const arguments &a, const worker &me, i64 index) {
    cursor c = me.start;
    i64 rest = a.n_inner > 1 ? divide(index, a.axes[0]) : 0;
    i64 element = (index - rest * a.axes[0].size) * LANES;
    c.count = a.line - element < LANES ? (int)(a.line - element) : LANES;
    step(a, c, 0, element);
    walk(a, c, 1, a.n_inner, rest);
    return c;
}

/* ---- Reading and writing */

template <class T> struct pack { T lanes[LANES]; };

template <int bytes> struct word;
template <> struct word<2> { typedef u16 type; };
template <> struct word<4> { typedef u32 type; };
template <> struct word<8> { typedef uint2 type; };
template <> struct word<16> { typedef uint4 type; };
template <class T> using word_of = typename word<sizeof(pack<T>)>::type;

template <class T> DEVICE bool is_one_word(const arguments &a, const cursor &c, int k) {
    return (a.operands[k].strides[0] == sizeof(T)) & (c.count == LANES) &
           ((u64)c.at[k] % sizeof(pack<T>) == 0);
}

/* The lanes past a row's end hold zeros. */
template <class T> DEVICE pack<T> load(const arguments &a, const cursor &c, int k) {
    if (is_one_word<T>(a, c, k))
        return from_bits<pack<T>>(*(const word_of<T> *)c.at[k]);
    pack<T> p;
    EACH_LANE
        p.lanes[lane] = lane < c.count ? *(const T *)(c.at[k] + lane * a.operands[k].strides[0]) : T();
    return p;
}

template <class T> DEVICE void store(const arguments &a, const cursor &c, int k, pack<T> p) {
    if (a.operands[k].skips)
        return;
    if (a.operands[k].adds) {
        pack<T> old = load<T>(a, c, k);
        EACH_LANE
            p.lanes[lane] = prim::add(old.lanes[lane], p.lanes[lane]);
    }
    if (is_one_word<T>(a, c, k)) {
        *(word_of<T> *)c.at[k] = from_bits<word_of<T>>(p);
        return;
    }
    EACH_LANE
        if (lane < c.count)
            *(T *)(c.at[k] + lane * a.operands[k].strides[0]) = p.lanes[lane];
}

template <class T> DEVICE T load_for_row(const worker &me, int k) {
    return *(const T *)me.start.at[k];
}

template <class T> DEVICE void store_for_row(const arguments &a, const worker &me, int k, T x) {
    T *to = (T *)me.start.at[k];
    if (me.leads && me.part == 0 && !a.operands[k].skips)
        *to = a.operands[k].adds ? prim::add(*to, x) : x;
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
    u64 *totals = a.totals + fold * a.parts * a.rows + me.row;
    if (!sweeps(a, stage))
        for (i64 part = me.member; part < a.parts; part += 1 << a.team_bits)
            x = join(x, *(const T *)(totals + part * a.rows));
    x = fold_team<T, join>(a, x);
    if (a.stage == stage && me.leads)
        *(T *)(totals + me.part * a.rows) = x;
    return x;
}

#endif
