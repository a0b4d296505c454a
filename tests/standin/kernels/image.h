/* The stand-in's kind of cubin, which is CUDA C, and building it for the CPU. */
#ifndef PLAIT_TESTS_IMAGE_H
#define PLAIT_TESTS_IMAGE_H

#include "tests/standin/kernels/machine.h"

/* The first line starts so, and goes on with NVRTC's options. */
#define IMAGE_MARK "// nvrtc"

/* The stand-in for NVRTC has this, for tests. */
long standin_compilations(void);

/* If the variable STANDIN_SOURCES names a folder, leaves the image there for the real NVRTC. */
void image_publish(const char *image);
/* The kernel of that name, from a disk cache or else from g++. It is never unloaded. NULL, after a
 * message, on failure. */
const standin_kernel *image_build(const char *image, const char *name);

#endif
