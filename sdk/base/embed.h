/* A file's text as a string in the program. */
#ifndef PLAIT_SDK_EMBED_H
#define PLAIT_SDK_EMBED_H

/* Defines `name`, from a path below the project's root. The build does not see that it depends on
 * the file, so include it too; one that is not C can hide within #ifdef __cplusplus. */
#define PLAIT_EMBED(name, path)                                                                    \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection");        \
    extern const char name[] __attribute__((visibility("hidden"))) /* NOLINT(bugprone-macro-*) */

#endif
