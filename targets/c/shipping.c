/* What the library needs in order to run on another machine than the one that built it.
 *
 * A shipped library holds the runtime once for each level of processor, and BN_SHIPPED is defined in all of them. The
 * baseline also defines BN_BEST_LEVEL, as the name of the function that chooses among them.
 */

#include <math.h>

/* glibc has newer versions of these functions, and would refuse a library that asks for one which it lacks. */
#if defined(BN_SHIPPED) && defined(__GLIBC__) && defined(__LP64__)
#if defined(__x86_64__)
#define BN_OLDEST_GLIBC "2.2.5"
#elif defined(__aarch64__)
#define BN_OLDEST_GLIBC "2.17"
#endif
#endif

#ifdef BN_OLDEST_GLIBC
#define BN_TAKE_OLDEST(name) __asm__(".symver " #name "," #name "@GLIBC_" BN_OLDEST_GLIBC)
BN_TAKE_OLDEST(exp);
BN_TAKE_OLDEST(log);
BN_TAKE_OLDEST(pthread_create);
BN_TAKE_OLDEST(pthread_join);
#endif

#ifdef BN_BEST_LEVEL
/* Returns the best level that runs here. A feature counts only if the operating system has enabled its registers. */
const char *BN_BEST_LEVEL(void)
{
#if defined(__x86_64__)
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2")) {
        const int has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
        return has_avx512 ? "avx512" : "avx2";
    }
#endif
    return "baseline";
}
#endif
