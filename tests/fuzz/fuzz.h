/* What the fuzz targets share. Each target is a file here, for libFuzzer: see ./dev fuzz. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <plait/plait.h>

#include "sdk/base/arena.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Ends the process, as a finding, unless it holds. */
void insist(bool holds, const char *what);

/* The default pipeline on one thread, with little memory and no C compiler. */
plait_config small_config(void);

/* Writes the bytes over the one scratch file, and gives its path. */
const char *as_file(const void *data, size_t size);

/* As as_file. But a checksum would stop nearly every mutation of an archive, so input that is not
 * one is made into one: its members are what lies between "@@", each a name, a NUL and the rest. */
const char *as_archive(const uint8_t *data, size_t size);

/* Plans and runs a model, which may be NULL, for two sets of sizes, and frees it. */
void exercise(plait_model *model);

#endif
