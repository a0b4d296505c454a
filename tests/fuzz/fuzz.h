/* What the fuzz targets share. Each target is a file here, for libFuzzer: see ./dev fuzz. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <plait/plait.h>

#include "sdk/base/arena.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
/* A target may have the first, to change an input in place. The second is libFuzzer's own way. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/* A random number below `limit`, which is positive. */
size_t pick(unsigned *seed, size_t limit);
#define PICK_FROM(seed, array) (array)[pick(seed, PLAIT_COUNT(array))]

/* One that a size, an axis or an index is likely to be checked against, or ought to be. */
int64_t telling_integer(unsigned *seed);

/* Ends the process, as a finding, unless it holds. */
void insist(bool holds, const char *what);

/* One thread, little memory and no C compiler. Inputs of an odd size get the reference pipeline,
 * and so the plain kernels, and the others get the default one. */
plait_config small_config(size_t input_size);

/* Writes the bytes over the one scratch file, and gives its path. */
const char *as_file(const void *data, size_t size);

/* As as_file. But a checksum would stop nearly every mutation of an archive, so input that is not
 * one is made into one: its members are what lies between "@@", each a name, a NUL and the rest. */
const char *as_archive(const uint8_t *data, size_t size);

/* Plans and runs a model, which may be NULL, for two sets of sizes, and frees it. */
void exercise(plait_model *model);

#endif
