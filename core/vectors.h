/* Plain loops that the compiler turns into vector instructions. */
#pragma once

/* Compiles a function once for each width of vector, and the loader picks one. It does so before a
 * sanitizer has started, so those builds do without. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__) && \
    !defined(__SANITIZE_THREAD__)
#define GS_VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define GS_VECTORISED
#endif
