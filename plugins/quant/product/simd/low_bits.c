/* Three ways to multiply by a panel. A row or two convert each level on the way. More rows unpack
 * the panel for the float product. And if A may be quantised, the sums are of integers. */
#include <string.h>

#include "plugins/quant/product/low_bits.h"
#include "sdk/matmul/tile.h"
#include "sdk/simd/integers.h"

enum { VECTORS = 4, COLUMNS = VECTORS * VEC_LANES, QUAD = 4, WORD_BITS = 32 };
enum { FEW_ROWS = 2, INTEGER_ROWS = 4, UNPACKED_DEPTH = 512, PREFETCH_WORDS = 512 };
_Static_assert(COLUMNS % PLAIT_TILE_COLUMNS == 0, "a panel unpacks into whole panels of floats");

/* Where a word holds its level k. Four in a row are at the same place in each byte. */
VEC_INLINE int shift_of(int bits, int k) {
    return k % QUAD * 8 + k / QUAD * bits;
}

VEC_INLINE int64_t padded_depth(const plait_nbits *f) {
    return plait_nbits_blocks(f) * f->block;
}

static void pack(uint32_t *words, const plait_nbits *f, const uint8_t *levels, int64_t columns) {
    int64_t bytes = plait_nbits_level_bytes(f), n_words = bytes / QUAD;
    int bits = (int)f->bits;
    for (int64_t i = 0; i < n_words; i++)
        for (int64_t first = 0; first < COLUMNS; first += VEC_LANES, words += VEC_LANES) {
            uint32_t gathered[VEC_LANES] = {0};
            for (int64_t j = first; j < PLAIT_MIN(columns, first + VEC_LANES); j++)
                memcpy(&gathered[j - first], levels + j * bytes + i * QUAD, QUAD);
            uvec from = (uvec)ivec_load(gathered), to = {0};
            for (int k = 0; k < WORD_BITS / bits; k++)
                to |= (from >> k * bits & ((1 << bits) - 1)) << shift_of(bits, k);
            ivec_store(words, (ivec)to);
        }
}

/* Some vectors of one panel. */
typedef struct {
    const low_weights *all;
    const uint32_t *words;
    int64_t parameters; /* where the first block's are, among the scales and the zero points */
} panel;

static panel panel_at(const low_weights *b, int64_t column) {
    int64_t first = column - column % COLUMNS;
    return (panel){
        b, b->words + first * (plait_nbits_level_bytes(&b->format) / QUAD) + column % COLUMNS,
        first * plait_nbits_blocks(&b->format) + column % COLUMNS};
}

VEC_INLINE vec scales_at(const panel *p, int v) {
    return vec_load(p->all->scales + p->parameters + v * VEC_LANES);
}

VEC_INLINE vec zeros_at(int bits, const panel *p, int v) {
    int64_t at = p->parameters + v * VEC_LANES;
    if (!p->all->zeros)
        return vec_splat((float)(1 << (bits - 1)));
    if (p->all->has_float_zeros)
        return vec_load((const float *)p->all->zeros + at);
    return vec_from_ints(ivec_load_bytes((const uint8_t *)p->all->zeros + at, VEC_LANES, false));
}

VEC_INLINE uvec words_at(const panel *p, int v) {
    return (uvec)ivec_load(p->words + v * VEC_LANES);
}

VEC_INLINE vec level_of(int bits, uvec words, int k) {
    return vec_from_ints((ivec)(words >> shift_of(bits, k) & ((1 << bits) - 1)));
}

VEC_INLINE void prefetch(const panel *p, int vectors) {
    for (int i = 0; i < vectors * VEC_LANES; i += PLAIT_CACHE_LINE / QUAD)
        __builtin_prefetch(p->words + PREFETCH_WORDS + i);
}

/* ---- One row of floats, which is padded to whole blocks */

VEC_INLINE void multiply_row(int bits, panel p, const float *a, float *c) {
    const plait_nbits *f = &p.all->format;
    memset(c, 0, COLUMNS * sizeof *c);
    for (const float *end = a + padded_depth(f); a < end; p.parameters += COLUMNS) {
        vec sums[VECTORS] = {0}, zeros[VECTORS];
        VEC_FOR (v, VECTORS)
            zeros[v] = zeros_at(bits, &p, v);
#pragma GCC unroll 1
        for (const float *stop = a + f->block; a < stop;
             a += WORD_BITS / bits, p.words += COLUMNS) {
            prefetch(&p, VECTORS);
            VEC_FOR (k, WORD_BITS / bits)
                VEC_FOR (v, VECTORS)
                    sums[v] = plait_tile_fma(
                        vec_splat(a[k]), level_of(bits, words_at(&p, v), k) - zeros[v], sums[v]);
        }
        VEC_FOR (v, VECTORS)
            vec_store(c + v * VEC_LANES,
                      vec_fma(sums[v], scales_at(&p, v), vec_load(c + v * VEC_LANES)));
    }
}

static const float *padded_row(const low_product *p, int64_t row, float *room) {
    const plait_nbits *f = &p->b->format;
    const float *a = p->a + row * p->a_stride;
    if (f->depth == padded_depth(f))
        return a;
    memset(room + f->depth, 0, (padded_depth(f) - f->depth) * sizeof *room);
    return memcpy(room, a, f->depth * sizeof *room);
}

#define FOR_BITS(function, bits, ...)                                                              \
    ((bits) == 2   ? function(2, __VA_ARGS__)                                                      \
     : (bits) == 4 ? function(4, __VA_ARGS__)                                                      \
                   : function(8, __VA_ARGS__))

static void multiply_few_rows(const low_product *p, float *room) {
    for (int64_t row = 0; row < p->rows; row++) {
        const float *a = padded_row(p, row, room);
        for (int64_t j = 0; j < p->columns; j += COLUMNS)
            FOR_BITS(multiply_row, p->b->format.bits, panel_at(p->b, p->first_column + j), a,
                     p->c + row * p->c_stride + j);
    }
}

/* ---- Many rows of floats */

/* Writes rows of weights from `first` on, as one panel of the float product. */
VEC_INLINE void unpack(int bits, panel p, int64_t first, int64_t depth, float *to) {
    int64_t block = p.all->format.block, left = block - first % block;
    p.words += first * bits / WORD_BITS * COLUMNS;
    p.parameters += first / block * COLUMNS;
    for (; depth > 0; depth -= WORD_BITS / bits, p.words += COLUMNS) {
        prefetch(&p, VECTORS);
        VEC_FOR (v, PLAIT_TILE_VECTORS) {
            vec zeros = zeros_at(bits, &p, v), scales = scales_at(&p, v);
            uvec words = words_at(&p, v);
            VEC_FOR (k, WORD_BITS / bits)
                vec_store(to + k * PLAIT_TILE_COLUMNS + v * VEC_LANES,
                          (level_of(bits, words, k) - zeros) * scales);
        }
        to += WORD_BITS / bits * PLAIT_TILE_COLUMNS;
        if ((left -= WORD_BITS / bits) == 0) {
            left = block;
            p.parameters += COLUMNS;
        }
    }
}

static void multiply_many_rows(const low_product *p, float *room) {
    const plait_nbits *f = &p->b->format;
    int64_t part = plait_even_part(f->depth, UNPACKED_DEPTH, LEAST_BLOCK);
    for (int64_t k = 0; k < f->depth; k += part)
        for (int64_t j = 0; j < p->columns; j += PLAIT_TILE_COLUMNS) {
            int64_t depth = PLAIT_MIN(part, f->depth - k);
            FOR_BITS(unpack, f->bits, panel_at(p->b, p->first_column + j), k, depth, room);
            plait_multiply(&(plait_product){
                p->rows, PLAIT_TILE_COLUMNS, depth, p->a + k, p->a_stride,
                plait_packed_panels(room, depth), .c = p->c + j, .c_stride = p->c_stride,
                .addend = k ? p->c + j : NULL, .addend_stride = p->c_stride});
        }
}

/* ---- Rows of integers. 32 products of 4 bits by 8 are the most that two 16-bit sums can hold. */

enum { MOST_PIECE = 32 };

typedef struct {
    int8_t levels[MOST_PIECE];
    float scale, total; /* the second is the sum of the levels */
} piece;

VEC_INLINE int piece_length(const plait_nbits *f) {
    return f->block % MOST_PIECE ? LEAST_BLOCK : MOST_PIECE;
}

VEC_INLINE void quantise_piece(int length, piece *to, const float *from) {
    vec most = vec_zero();
    /* As integers, sizes keep their order, and a NaN is above them all. */
    VEC_FOR (i, length / VEC_LANES)
        most = (vec)ivec_greater((ivec)most, (ivec)vec_abs(vec_load(from + i * VEC_LANES)));
    float size = vec_fold_max(most);
    float inverse = size > 0x1p-120F ? INT8_MAX / size : 0;
    vec total = vec_zero();
    VEC_FOR (i, length / VEC_LANES) {
        vec biased = vec_load(from + i * VEC_LANES) * inverse + 0x1.8p23F;
        ivec_store_bytes(to->levels + i * VEC_LANES, (ivec)biased, VEC_LANES);
        total += biased - 0x1.8p23F;
    }
    to->scale = size * (1.0F / INT8_MAX);
    to->total = vec_fold_add(total);
}

/* `a` has the rows' first pieces, then their second, and so on. */
VEC_INLINE void multiply_pieces(int rows, int vectors, int bits, panel p, const piece *a, float *c,
                                int64_t c_stride) {
    const plait_nbits *f = &p.all->format;
    int length = piece_length(f);
    vec totals[INTEGER_ROWS][VECTORS] = {0};
    for (int64_t blocks = plait_nbits_blocks(f); blocks > 0; blocks--, p.parameters += COLUMNS)
        for (int64_t left = f->block; left > 0; left -= length, a += rows) {
            svec sums[INTEGER_ROWS][VECTORS] = {0};
#pragma GCC unroll 1
            for (int k = 0; k < length; k += WORD_BITS / bits, p.words += COLUMNS) {
                if (rows == 1)
                    prefetch(&p, vectors);
                VEC_FOR (quad, 8 / bits) {
                    ivec levels[VECTORS];
                    VEC_FOR (v, vectors)
                        levels[v] = (ivec)(words_at(&p, v) >> quad * bits &
                                           0x01010101U * ((1 << bits) - 1));
                    VEC_FOR (r, rows)
                        VEC_FOR (v, vectors)
                            sums[r][v] = svec_add_byte_products(
                                sums[r][v], levels[v], ivec_repeat(a[r].levels + k + quad * QUAD));
                }
            }
            VEC_FOR (v, vectors) {
                vec zeros = -zeros_at(bits, &p, v), scales = scales_at(&p, v);
                VEC_FOR (r, rows) {
                    vec sum = vec_fma(zeros, vec_splat(a[r].total),
                                      vec_from_ints(ivec_sum_halves(sums[r][v])));
                    totals[r][v] = vec_fma(sum, scales * a[r].scale, totals[r][v]);
                }
            }
        }
    VEC_FOR (r, rows)
        VEC_FOR (v, vectors)
            vec_store(c + r * c_stride + v * VEC_LANES, totals[r][v]);
}

/* Two rows or fewer take a whole panel at a time, and more take half. */
VEC_INLINE void multiply_tile(int bits, const low_product *p, int rows, const piece *a, float *c,
                              int64_t column) {
    for (int64_t j = column; j<column + COLUMNS; j += rows> 2 ? COLUMNS / 2 : COLUMNS) {
        panel b = panel_at(p->b, p->first_column + j);
        if (rows == 1)
            multiply_pieces(1, VECTORS, bits, b, a, c + j, p->c_stride);
        else if (rows == 2)
            multiply_pieces(2, VECTORS, bits, b, a, c + j, p->c_stride);
        else if (rows == 3)
            multiply_pieces(3, VECTORS / 2, bits, b, a, c + j, p->c_stride);
        else
            multiply_pieces(INTEGER_ROWS, VECTORS / 2, bits, b, a, c + j, p->c_stride);
    }
}

static void quantise_rows(const low_product *p, piece *pieces, float *room) {
    const plait_nbits *f = &p->b->format;
    int64_t count = padded_depth(f) / piece_length(f);
    for (int64_t row = 0; row < p->rows; row++) {
        int64_t first = row - row % INTEGER_ROWS, step = PLAIT_MIN(p->rows - first, INTEGER_ROWS);
        piece *to = pieces + first * count + row - first;
        const float *from = padded_row(p, row, room);
        for (int64_t i = 0; i < count; i++, to += step)
            if (piece_length(f) == MOST_PIECE)
                quantise_piece(MOST_PIECE, to, from + i * MOST_PIECE);
            else
                quantise_piece(LEAST_BLOCK, to, from + i * LEAST_BLOCK);
    }
}

static void multiply_integers(const low_product *p, float *room) {
    const plait_nbits *f = &p->b->format;
    piece *pieces = (piece *)(room + padded_depth(f));
    quantise_rows(p, pieces, room);
    for (int64_t j = 0; j < p->columns; j += COLUMNS)
        for (int64_t row = 0; row < p->rows; row += INTEGER_ROWS) {
            int rows = (int)PLAIT_MIN(p->rows - row, INTEGER_ROWS);
            const piece *a = pieces + row * (padded_depth(f) / piece_length(f));
            if (f->bits == 2)
                multiply_tile(2, p, rows, a, p->c + row * p->c_stride, j);
            else
                multiply_tile(4, p, rows, a, p->c + row * p->c_stride, j);
        }
}

static int64_t room_for(const low_weights *b, int64_t rows) {
    int64_t depth = padded_depth(&b->format);
    int64_t floats = PLAIT_MAX(depth, (UNPACKED_DEPTH + LEAST_BLOCK) * PLAIT_TILE_COLUMNS);
    int64_t pieces = b->quantises_a ? rows * depth / piece_length(&b->format) : 0;
    return plait_round_up(floats * (int64_t)sizeof(float) + pieces * (int64_t)sizeof(piece), 64);
}

static void multiply(const low_product *p, void *room) {
    if (VEC_MULTIPLIES_BYTES && p->b->quantises_a)
        multiply_integers(p, room);
    else if (p->rows <= FEW_ROWS)
        multiply_few_rows(p, room);
    else
        multiply_many_rows(p, room);
}

const low_kernels PLAIT_SIMD(quant_low_kernels) = {COLUMNS, VEC_MULTIPLIES_BYTES, pack, room_for,
                                                   multiply};
