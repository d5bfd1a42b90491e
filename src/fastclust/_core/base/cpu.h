// Which build of the kernels runs on this processor.
#pragma once

typedef enum { FC_BASELINE, FC_AVX2, FC_AVX512 } fc_isa;

extern fc_isa fc_active_isa;

// Uses the widest instruction set that the processor has, up to `ceiling`.
void fc_select_isa(fc_isa ceiling);

// A kernel header declares its table with FC_DECLARE_KERNELS(topic), its source defines
// FC_KERNEL_TABLE(topic), and drivers call through fc_<topic>().
#ifdef FC_X86
#define FC_DECLARE_KERNELS(topic)                                                              \
    extern const fc_##topic##_kernels fc_##topic##_baseline, fc_##topic##_avx2,                \
        fc_##topic##_avx512;                                                                   \
    static inline const fc_##topic##_kernels *fc_##topic(void) {                               \
        return fc_active_isa == FC_AVX512 ? &fc_##topic##_avx512                               \
               : fc_active_isa == FC_AVX2 ? &fc_##topic##_avx2                                 \
                                          : &fc_##topic##_baseline;                            \
    }
#else
#define FC_DECLARE_KERNELS(topic)                                                              \
    extern const fc_##topic##_kernels fc_##topic##_baseline;                                   \
    static inline const fc_##topic##_kernels *fc_##topic(void) {                               \
        return &fc_##topic##_baseline;                                                         \
    }
#endif

#define FC_TABLE_NAMED(topic, isa) const fc_##topic##_kernels fc_##topic##_##isa
#define FC_TABLE_FOR(topic, isa) FC_TABLE_NAMED(topic, isa)
#define FC_KERNEL_TABLE(topic) FC_TABLE_FOR(topic, FC_ISA)
