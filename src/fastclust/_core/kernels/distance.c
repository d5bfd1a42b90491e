// The table of formulas. Each row names two hooks, from which its tiles are built, and its
// traits.
#include "kernels/boolean_metrics.h"
#include "kernels/haversine.h"
#include "kernels/unit_row.h"

enum {
    PLAIN = 1 << FC_PLAIN,
    WEIGHTED = 1 << FC_WEIGHTED,
    OMIT = 1 << FC_OMIT_NAN,
    ANY = PLAIN | WEIGHTED | OMIT,
    RECOMPUTES = 1 << FC_MODES,
};

#define SUMS_POWERS .weakness = FC_POWERS_LEAVE_RANGE, .careful = &careful_minkowski_formula
#define CANCELS(name) .weakness = FC_CLOSE_ROWS_CANCEL, .careful = &name##_formula

// X(name, step, finish, rows at a time, modes, traits of fc_formula...)
// clang-format off
#define CAREFUL_FORMULAS(X)                                                                    \
    X(careful_minkowski, add_scaled_power, as_scaled_root, 1, ANY | RECOMPUTES, .cost = 50)    \
    X(careful_cosine, add_square, as_half, 1, PLAIN | RECOMPUTES, .cost = 1)                   \
    X(careful_haversine, add_haversines, as_small_angle, 1, PLAIN | RECOMPUTES, .cost = 50)

#define FORMULAS(X)                                                                            \
    X(euclidean, add_square, as_root, 4, ANY,                                                  \
      .cost = 1, .geometry = FC_EUCLIDEAN, .p = 2, SUMS_POWERS)                                \
    X(sqeuclidean, add_square_weight_first, as_sum, 4, ANY,                                    \
      .cost = 1, .geometry = FC_SQUARED)                                                       \
    X(cityblock, add_difference, as_sum, 4, ANY,                                               \
      .cost = 1, .geometry = FC_MINKOWSKI, .p = 1)                                             \
    X(chebyshev, take_largest_difference, as_is, 4, ANY,                                       \
      .cost = 1, .geometry = FC_MINKOWSKI, .p = INFINITY)                                      \
    X(minkowski, add_power, as_pth_root, 1, ANY,                                               \
      .cost = 40, .geometry = FC_MINKOWSKI, SUMS_POWERS)                                       \
    X(minkowski_cube, add_cube, as_pth_root, 2, ANY,                                           \
      .cost = 2, .geometry = FC_MINKOWSKI, .p = 3, SUMS_POWERS)                                \
    X(cosine, add_product, as_cosine, 4, PLAIN,                                                \
      .cost = 1, .geometry = FC_HALF_SQUARED, CANCELS(careful_cosine))                         \
    X(haversine, add_chords, as_angle, 2, PLAIN,                                               \
      .cost = 15, .geometry = FC_GREAT_CIRCLE, .columns = HAVERSINE_COLUMNS,                   \
      CANCELS(careful_haversine))                                                              \
    X(canberra, add_canberra, as_sum, 2, ANY, .cost = 6)                                       \
    X(braycurtis, add_bray_curtis, as_ratio, 2, ANY, .cost = 2)                                \
    X(jensenshannon, add_jensen_shannon, as_jensen_shannon, 1, PLAIN, .cost = 50)              \
    X(dot, add_product, as_is, 4, PLAIN, .cost = 1)                                            \
    X(least_sum, take_least_sum, as_is, 4, PLAIN, .cost = 1)                                   \
    X(least_maximum, take_least_maximum, as_is, 4, PLAIN, .cost = 1)                           \
    X(pair_cosine, add_moments, as_pair_cosine, 1, OMIT, .cost = 5)                            \
    X(pair_correlation, add_central_moments, as_pair_cosine, 1, OMIT, .cost = 9)               \
    X(hamming, add_mismatch, as_share, 4, ANY, .cost = 1)                                      \
    X(mismatches, add_mismatch, as_sum, 4, ANY, .cost = 1)                                     \
    X(gower, add_gower, as_ratio, 2, WEIGHTED, .cost = 3, .extra_parameters = 2)               \
    X(jaccard, add_jaccard, as_jaccard, 2, WEIGHTED | OMIT, .cost = 2)                         \
    ON_FLAGS(X, dice)                                                                          \
    ON_FLAGS(X, rogerstanimoto)                                                                \
    ON_FLAGS(X, russellrao)                                                                    \
    ON_FLAGS(X, sokalsneath)                                                                   \
    ON_FLAGS(X, yule)                                                                          \
    BOOLEAN_RULES(ON_BITS, X)
// clang-format on

#define ON_FLAGS(X, rule) X(rule, add_flags, rule##_of_flags, 1, WEIGHTED | OMIT, .cost = 3)
#define ON_BITS(X, rule) X(rule##_bits, count_words, rule##_of_bits, 4, PLAIN, .cost = 5)

#define DEFINE_FINISHES(X, rule)                                                               \
    FINISH(rule##_of_bits) { return rule(counted(t)); }                                        \
    __attribute__((unused)) FINISH(rule##_of_flags) { return rule(summed(t)); }
BOOLEAN_RULES(DEFINE_FINISHES, )

// The compiler drops the tiles that no formula names.
#define DEFINE_TILE(name, mode, step, finish, height, modes)                                   \
    static inline void name##_##mode(const fc_metric *metric, const double *const *rows,       \
                                     fc_index n_rows, const double *panels,                    \
                                     fc_index n_columns, double *const *out) {                 \
        const formula_hooks hooks = {step, finish, height, mode, ((modes) & RECOMPUTES) != 0}; \
        measure_tile(hooks, metric, rows, n_rows, panels, n_columns, out);                     \
    }
#define DEFINE_FORMULA(name, step, finish, height, modes, ...)                                 \
    DEFINE_TILE(name, FC_PLAIN, step, finish, height, modes)                                   \
    DEFINE_TILE(name, FC_WEIGHTED, step, finish, height, modes)                                \
    DEFINE_TILE(name, FC_OMIT_NAN, step, finish, height, modes)                                \
    static const fc_formula name##_formula = {#name,                                           \
                                              {(modes) & PLAIN ? name##_FC_PLAIN : NULL,       \
                                               (modes) & WEIGHTED ? name##_FC_WEIGHTED : NULL, \
                                               (modes) & OMIT ? name##_FC_OMIT_NAN : NULL},    \
                                              __VA_ARGS__};
CAREFUL_FORMULAS(DEFINE_FORMULA)
FORMULAS(DEFINE_FORMULA)

#define LIST_FORMULA(name, ...) &name##_formula,
static const fc_formula *const formulas[] = {FORMULAS(LIST_FORMULA) NULL};

// The rows come by value, so that stores to the panels cannot change them.
FC_INLINE void pack_as(fc_rows rows, fc_dtype dtype, double *panels) {
    rows.dtype = dtype;
    const fc_index count = rows.n, d = rows.d;
    for (fc_index at = 0; at < packed_lanes(count); at += LANES) {
        double *to = panels + at / PANEL * PANEL * d + at % PANEL;
        const void *from[LANES];
        for (int lane = 0; lane < LANES; lane++)
            from[lane] = fc_row_bytes(&rows, fc_min(at + lane, count - 1));
        fc_index k = 0;
        for (; d - k > LANES / 2; k += LANES) {
            vec square[LANES];
            UNROLL
            for (int lane = 0; lane < LANES; lane++)
                square[lane] = load_some_reals(from[lane], dtype == FC_FLOAT32, k, d - k);
            transpose(square);
            UNROLL
            for (int lane = 0; lane < LANES; lane++)
                if (k + lane < d)
                    store(to + (k + lane) * PANEL, square[lane]);
        }
        for (; k < d; k++) {
            UNROLL
            for (int lane = 0; lane < LANES; lane++)
                to[k * PANEL + lane] = fc_real_at(from[lane], dtype, k);
        }
    }
}

static void pack(const fc_rows *rows, double *panels) {
    if (rows->dtype == FC_FLOAT32)
        pack_as(*rows, FC_FLOAT32, panels);
    else
        pack_as(*rows, FC_FLOAT64, panels);
}

FC_KERNEL_TABLE(distance) = {formulas, pack, unit_rows};
