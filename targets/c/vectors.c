/* Vectors of doubles, as wide as the processor has them.
 *
 * With GCC and Clang a vector is one register. With any other compiler, or if BNCOMPILE_PLAIN_C is defined, it is one
 * double, and the same code is plain C99.
 */

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "Inference in logarithms needs infinities: compile this file without -ffast-math."
#endif

/* Each kernel is written once, and specialised by being inlined where its mode is a constant. */
#if !defined(BNCOMPILE_PLAIN_C) && (defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 8))
#define BN_INLINE static inline __attribute__((always_inline))
#define BN_OUTLINE static __attribute__((noinline))
#define BN_UNROLL _Pragma("GCC unroll 8")
#define BN_PREFETCH(address, bytes) __builtin_prefetch((const void *)((uintptr_t)(address) + (bytes)))
#if defined(__AVX512F__)
#define BN_VECTOR 8
#elif defined(__AVX__)
#define BN_VECTOR 4
#elif defined(__SSE2__) || defined(__aarch64__)
#define BN_VECTOR 2
#endif
#else
#define BN_INLINE static inline
#define BN_OUTLINE static
#define BN_UNROLL
#define BN_PREFETCH(address, bytes) ((void)(bytes))
#endif

/* BN_ABOVE gives all ones in each place where `a` is greater than `b`, and zeros elsewhere. */
#ifdef BN_VECTOR
typedef double bn_vector __attribute__((vector_size(8 * BN_VECTOR)));
typedef uint64_t bn_bits __attribute__((vector_size(8 * BN_VECTOR)));
#define BN_ABOVE(a, b) ((bn_bits)((a) > (b)))
#else
#define BN_VECTOR 1
typedef double bn_vector;
typedef uint64_t bn_bits;
#define BN_ABOVE(a, b) ((a) > (b) ? UINT64_MAX : 0)
#endif

/* The kernels work on BN_LANES doubles side by side, whatever the processor. That takes BN_VECTORS vectors. */
#define BN_LANES 8
enum { BN_VECTORS = BN_LANES / BN_VECTOR };

#define BN_EACH_VECTOR(v) BN_UNROLL for (size_t v = 0; v < BN_VECTORS; v++)

BN_INLINE size_t bn_least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Reads vector `v` of an array. */
BN_INLINE bn_vector bn_get(const double *array, size_t v)
{
    bn_vector vector;
    memcpy(&vector, array + v * BN_VECTOR, sizeof vector);
    return vector;
}

BN_INLINE void bn_put(double *array, size_t v, bn_vector vector)
{
    memcpy(array + v * BN_VECTOR, &vector, sizeof vector);
}

/* Returns a vector with the same value in every place. */
BN_INLINE bn_vector bn_spread(double value)
{
    const bn_vector zeros = {0};
    return value - zeros;
}

BN_INLINE bn_bits bn_bits_of(bn_vector vector)
{
    bn_bits bits;
    memcpy(&bits, &vector, sizeof bits);
    return bits;
}

BN_INLINE bn_vector bn_from_bits(bn_bits bits)
{
    bn_vector vector;
    memcpy(&vector, &bits, sizeof vector);
    return vector;
}

BN_INLINE bn_vector bn_select(bn_bits mask, bn_vector chosen, bn_vector otherwise)
{
    return bn_from_bits((mask & bn_bits_of(chosen)) | (~mask & bn_bits_of(otherwise)));
}

BN_INLINE bn_vector bn_larger(bn_vector a, bn_vector b)
{
    return bn_select(BN_ABOVE(a, b), a, b);
}
