/* A stand-in for NVRTC. Its "cubin" is the source itself, after a line with the options, and the
 * stand-in driver builds that for the CPU. Its version is none of the real one's, so the two never
 * share an entry of a cache. */
#include <nvrtc.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/standin/kernels/image.h"

struct _nvrtcProgram {
    char *source, *image;
    size_t length;
};

static _Atomic long compilations;

long standin_compilations(void) {
    return compilations;
}

nvrtcResult nvrtcVersion(int *major, int *minor) {
    *major = 13;
    *minor = 99;
    return NVRTC_SUCCESS;
}

const char *nvrtcGetErrorString(nvrtcResult result) {
    return result == NVRTC_SUCCESS ? "NVRTC_SUCCESS" : "NVRTC_ERROR";
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *program, const char *source, const char *name,
                               int n_headers, const char *const *headers,
                               const char *const *header_names) {
    if (!source || n_headers != 0)
        return NVRTC_ERROR_INVALID_INPUT;
    *program = calloc(1, sizeof **program);
    if (*program && ((*program)->source = strdup(source)))
        return NVRTC_SUCCESS;
    free(*program);
    return NVRTC_ERROR_OUT_OF_MEMORY;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program) {
    free((*program)->source);
    free((*program)->image);
    free(*program);
    *program = NULL;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int n_options, const char *const *options) {
    FILE *out = open_memstream(&program->image, &program->length);
    if (!out)
        return NVRTC_ERROR_OUT_OF_MEMORY;
    fputs(IMAGE_MARK, out);
    for (int i = 0; i < n_options; i++)
        fprintf(out, " %s", options[i]);
    fprintf(out, "\n%s%c", program->source, '\0');
    compilations++;
    return fclose(out) == 0 ? NVRTC_SUCCESS : NVRTC_ERROR_OUT_OF_MEMORY;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *bytes) {
    *bytes = program->length;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *cubin) {
    if (!program->image)
        return NVRTC_ERROR_INVALID_PROGRAM;
    memcpy(cubin, program->image, program->length);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *bytes) {
    *bytes = 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char *log) {
    *log = '\0';
    return NVRTC_SUCCESS;
}
