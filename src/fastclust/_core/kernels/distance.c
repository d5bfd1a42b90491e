// Builds a tile function from each pair of hooks, and the table that names them.
#include "kernels/boolean_metrics.h"
#include "kernels/unit_row.h"

// X(name, step, finish, rows at a time, cost of a term, geometry, modes)
#define FORMULAS(X)                                                                            \
    X(euclidean, add_square, as_root, 4, 1, FC_EUCLIDEAN, ANY)                                 \
    X(sqeuclidean, add_square_weight_first, as_sum, 4, 1, FC_SQUARED, ANY)                     \
    X(cityblock, add_gap, as_sum, 4, 1, FC_MINKOWSKI, ANY)                                     \
    X(chebyshev, take_largest_gap, as_is, 4, 1, FC_MINKOWSKI, ANY)                             \
    X(minkowski, add_power, as_pth_root, 1, 40, FC_MINKOWSKI, ANY)                             \
    X(minkowski_cube, add_cube, as_pth_root, 2, 2, FC_MINKOWSKI, ANY)                          \
    X(minkowski_mend, add_scaled_power, as_scaled_root, 1, 50, FC_NO_GEOMETRY, ANY | MENDS)    \
    X(canberra, add_canberra, as_sum, 2, 6, FC_NO_GEOMETRY, ANY)                               \
    X(braycurtis, add_bray_curtis, as_ratio, 2, 2, FC_NO_GEOMETRY, ANY)                        \
    X(jensenshannon, add_jensen_shannon, as_jensen_shannon, 1, 50, FC_NO_GEOMETRY, PLAIN)      \
    X(dot, add_product, as_is, 4, 1, FC_NO_GEOMETRY, PLAIN)                                    \
    X(least_sum, take_least_sum, as_is, 4, 1, FC_NO_GEOMETRY, PLAIN)                           \
    X(least_maximum, take_least_maximum, as_is, 4, 1, FC_NO_GEOMETRY, PLAIN)                   \
    X(cosine, add_product, as_cosine, 4, 1, FC_HALF_SQUARED, PLAIN)                            \
    X(cosine_mend, add_square, as_half, 1, 1, FC_NO_GEOMETRY, PLAIN | MENDS)                   \
    X(pair_cosine, add_moments, as_pair_cosine, 1, 5, FC_NO_GEOMETRY, OMIT)                    \
    X(pair_correlation, add_central_moments, as_pair_cosine, 1, 9, FC_NO_GEOMETRY, OMIT)       \
    X(hamming, add_mismatch, as_share, 4, 1, FC_NO_GEOMETRY, ANY)                              \
    X(mismatches, add_mismatch, as_sum, 4, 1, FC_NO_GEOMETRY, ANY)                             \
    X(gower, add_gower, as_ratio, 2, 3, FC_NO_GEOMETRY, WEIGHTED)                              \
    X(jaccard, add_jaccard, as_jaccard, 2, 2, FC_NO_GEOMETRY, WEIGHTED | OMIT)                 \
    ON_FLAGS(X, dice)                                                                          \
    ON_FLAGS(X, rogerstanimoto)                                                                \
    ON_FLAGS(X, russellrao)                                                                    \
    ON_FLAGS(X, sokalsneath)                                                                   \
    ON_FLAGS(X, yule)                                                                          \
    BOOLEAN_RULES(ON_BITS, X)

#define BOOLEAN_RULES(Y, X)                                                                    \
    Y(X, hamming)                                                                              \
    Y(X, mismatches)                                                                           \
    Y(X, jaccard)                                                                              \
    Y(X, dice)                                                                                 \
    Y(X, rogerstanimoto)                                                                       \
    Y(X, russellrao)                                                                           \
    Y(X, sokalsneath)                                                                          \
    Y(X, yule)

#define ON_FLAGS(X, rule)                                                                      \
    X(rule, add_flags, rule##_of_flags, 1, 3, FC_NO_GEOMETRY, WEIGHTED | OMIT)
#define ON_BITS(X, rule)                                                                       \
    X(rule##_bits, count_words, rule##_of_bits, 4, 5, FC_NO_GEOMETRY, PLAIN)

#define DEFINE_FINISHES(X, rule)                                                               \
    FINISH(rule##_of_bits) { return rule(counted(t)); }                                        \
    __attribute__((unused)) FINISH(rule##_of_flags) { return rule(summed(t)); }
BOOLEAN_RULES(DEFINE_FINISHES, )

enum {
    PLAIN = 1 << FC_PLAIN,
    WEIGHTED = 1 << FC_WEIGHTED,
    OMIT = 1 << FC_OMIT_NAN,
    ANY = PLAIN | WEIGHTED | OMIT,
    MENDS = 1 << FC_MODES,
};

// The compiler drops the tiles that the table does not name.
#define DEFINE_TILE(name, mode, step, finish, tall, modes)                                     \
    static inline void name##_##mode(const fc_metric *metric, const double *const *rows,       \
                                     fc_index n_rows, const double *panels,                    \
                                     fc_index n_columns, double *const *out) {                 \
        sweep((recipe){step, finish, tall, mode, ((modes) & MENDS) != 0}, metric, rows,        \
              n_rows, panels, n_columns, out);                                                 \
    }
#define DEFINE_TILES(name, step, finish, tall, cost, geometry, modes)                          \
    DEFINE_TILE(name, FC_PLAIN, step, finish, tall, modes)                                     \
    DEFINE_TILE(name, FC_WEIGHTED, step, finish, tall, modes)                                  \
    DEFINE_TILE(name, FC_OMIT_NAN, step, finish, tall, modes)
FORMULAS(DEFINE_TILES)

#define LIST_FORMULA(name, step, finish, tall, cost, geometry, modes)                          \
    {#name,                                                                                    \
     cost,                                                                                     \
     geometry,                                                                                 \
     {(modes) & PLAIN ? name##_FC_PLAIN : NULL,                                                \
      (modes) & WEIGHTED ? name##_FC_WEIGHTED : NULL,                                          \
      (modes) & OMIT ? name##_FC_OMIT_NAN : NULL}},
static const fc_formula formulas[] = {FORMULAS(LIST_FORMULA){0}};

static void pack(const fc_rows *from_rows, double *panels) {
    const fc_rows rows = *from_rows; // which stores to the panels cannot change
    const fc_index count = rows.n, d = rows.d;
    for (fc_index at = 0; at < packed_lanes(count); at += LANES) {
        double *to = panels + at / PANEL * PANEL * d + at % PANEL;
        const double *from[LANES];
        for (int lane = 0; lane < LANES; lane++)
            from[lane] = fc_row(&rows, fc_min(at + lane, count - 1));
        fc_index k = 0;
        for (; d - k > LANES / 2; k += LANES) {
            vec square[LANES];
            UNROLL
            for (int lane = 0; lane < LANES; lane++)
                square[lane] = load_some(from[lane] + k, d - k, 0);
            transpose(square);
            UNROLL
            for (int lane = 0; lane < LANES; lane++)
                if (k + lane < d)
                    store(to + (k + lane) * PANEL, square[lane]);
        }
        for (; k < d; k++) {
            UNROLL
            for (int lane = 0; lane < LANES; lane++)
                memcpy(to + k * PANEL + lane, from[lane] + k, sizeof *to);
        }
    }
}

FC_KERNEL_TABLE(distance) = {PANEL, formulas, pack, unit_rows};
