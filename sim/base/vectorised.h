/* A VECTORISED function is also compiled for AVX2, FMA and the bit instructions of their time, and the loader
 * picks. What it calls in its inner loops must be ALWAYS_INLINE, or the compiler will not inline it across
 * the two instruction sets. */
#pragma once

#if defined(__x86_64__) && !defined(__clang__) && __GNUC__ >= 12 && !defined(__SANITIZE_ADDRESS__) &&        \
    !defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__((target_clones("arch=x86-64-v3", "default")))
#define INDEPENDENT_TRIPS _Pragma("GCC ivdep")
#else
#define VECTORISED
#define INDEPENDENT_TRIPS
#endif
#define ALWAYS_INLINE __attribute__((always_inline)) static inline
