/* Attributes for hot loops, which the compiler specialises and turns into vector instructions. */
#pragma once

/* For a loop whose caller passes constants, so that each caller gets a specialised copy. */
#define GS_INLINED static inline __attribute__((always_inline))

/* Compiles a function once for each width of vector, and the loader picks one. It does so before a
 * sanitizer has started, so those builds do without. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__) && \
    !defined(__SANITIZE_THREAD__)
#define GS_VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define GS_VECTORISED
#endif
