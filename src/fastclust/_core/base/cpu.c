#include "base/cpu.h"

fc_isa fc_active_isa = FC_BASELINE;

static fc_isa widest_isa(void) {
#ifdef FC_X86
    __builtin_cpu_init(); // on Windows, no constructor has called it
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
        return FC_AVX512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
        __builtin_cpu_supports("bmi"))
        return FC_AVX2;
#endif
    return FC_BASELINE;
}

void fc_select_isa(fc_isa ceiling) {
    fc_isa widest = widest_isa();
    fc_active_isa = widest < ceiling ? widest : ceiling;
}
