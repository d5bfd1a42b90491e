// Runs the dense formulas' hooks on sparse rows. Vector lanes run along the index's points.
#include "kernels/sparse.h"

#include "kernels/boolean_metrics.h"
#include "kernels/unit_row.h"

typedef struct {
    step_hook *step;
    finish_hook *finish;
    fc_sparse_method method;
} sparse_hooks;

FC_INLINE void add_column(sparse_hooks hooks, tally *t, const fc_metric *metric, int32_t column,
                          vec x, vec y) {
    const vec weight = splat(metric->weights ? metric->weights[column] : 1);
    hooks.step(t, (feature){x, y, weight, column, metric});
}

FC_INLINE vec finish_sums(sparse_hooks hooks, tally *t, const fc_metric *metric) {
    return finish_tally((formula_hooks){.finish = hooks.finish, .mode = FC_PLAIN}, t, metric);
}

FC_INLINE double merge_pair(sparse_hooks hooks, const fc_metric *metric, fc_sparse_row x,
                            fc_sparse_row y) {
    tally t = {.a = {0}};
    for (fc_index i = 0, j = 0; i < x.count || j < y.count;) {
        const int32_t x_column = i < x.count ? x.columns[i] : INT32_MAX;
        const int32_t y_column = j < y.count ? y.columns[j] : INT32_MAX;
        const bool in_x = x_column <= y_column, in_y = y_column <= x_column;
        add_column(hooks, &t, metric, in_x ? x_column : y_column, splat(in_x ? x.values[i] : 0),
                   splat(in_y ? y.values[j] : 0));
        i += in_x;
        j += in_y;
    }
    if (hooks.method == FC_SHARED_COLUMNS) {
        t.b = splat(fc_sparse_size(x));
        t.c = splat(fc_sparse_size(y));
    }
    return finish_sums(hooks, &t, metric)[0];
}

FC_INLINE void prepare_terms(sparse_hooks hooks, const fc_metric *metric,
                             fc_inverted_index *index) {
    for (fc_index e = 0; hooks.method == FC_ALL_TERMS && e < index->n_postings; e++) {
        fc_posting posting = index->postings[e];
        tally t = {.a = {0}};
        add_column(hooks, &t, metric, posting.column, splat(0), splat(posting.value));
        posting.value = t.a[0];
        index->terms[e] = posting;
    }
}

FC_INLINE void sum_products(const fc_inverted_index *index, fc_sparse_row query, double *sums) {
    const fc_posting *postings = index->postings;
    for (fc_index i = 0; i < query.count; i++) {
        const fc_range shared = fc_postings_of(index, query.columns[i]);
        const double x = query.values[i];
        for (fc_index e = shared.begin; e < shared.end; e++)
            sums[postings[e].point] += x * postings[e].value;
    }
}

// Adds postings in columns where the query is zero.
FC_INLINE void add_prepared(sparse_hooks hooks, const fc_posting *terms, fc_range run,
                            double *sums) {
#pragma GCC unroll 4
    for (fc_index e = run.begin; e < run.end; e++) {
        double *sum = sums + terms[e].point;
        if (hooks.step == take_largest_difference)
            *sum = fc_greater(terms[e].value, *sum);
        else
            *sum += terms[e].value;
    }
}

// Between two of the query's columns, only the points' own entries add anything. In one of its
// columns every point does, so that column is spread out and added as if it were dense.
FC_INLINE void sum_terms(sparse_hooks hooks, const fc_metric *metric,
                         const fc_inverted_index *index, fc_sparse_row query, fc_range points,
                         double *sums) {
    _Alignas(64) double spread[FC_INDEX_POINTS + LANES];
    memset(spread, 0, (size_t)(index->count + LANES) * sizeof *spread);
    const fc_posting *postings = index->postings;
    fc_index done = 0;
    for (fc_index i = 0; i < query.count; i++) {
        const int32_t column = query.columns[i];
        const fc_range shared = fc_postings_of(index, column);
        for (fc_index e = shared.begin; e < shared.end; e++)
            spread[postings[e].point] = postings[e].value;
        add_prepared(hooks, index->terms, (fc_range){done, shared.begin}, sums);
        const vec x = splat(query.values[i]);
#pragma GCC unroll 2
        for (fc_index c = points.begin; c < points.end; c += LANES) {
            tally t = {.a = load(sums + c)};
            add_column(hooks, &t, metric, column, x, load(spread + c));
            store(sums + c, t.a);
        }
        for (fc_index e = shared.begin; e < shared.end; e++)
            spread[postings[e].point] = 0;
        done = shared.end;
    }
    add_prepared(hooks, index->terms, (fc_range){done, index->n_postings}, sums);
}

FC_INLINE bool measure_row(sparse_hooks hooks, fc_metric metric, fc_inverted_index index,
                           fc_sparse_row query, fc_range points, double *out) {
    _Alignas(64) double sums[FC_INDEX_POINTS + LANES];
    memset(sums, 0, (size_t)(index.count + LANES) * sizeof *sums);
    if (hooks.method == FC_SHARED_COLUMNS)
        sum_products(&index, query, sums);
    else
        sum_terms(hooks, &metric, &index, query, points, sums);

    const vec query_size = splat(fc_sparse_size(query));
    ivec trusted = isplat(-1);
    for (fc_index c = points.begin; c < points.end; c += LANES) {
        const fc_index count = points.end - c;
        tally t = {load(sums + c), query_size, .c = load_some(index.sizes + c, count, 1)};
        const vec distances = finish_sums(hooks, &t, &metric);
        store_some(out + (c - points.begin), count, distances);
        if (count >= LANES)
            trusted &= is_trusted(&metric, distances);
        else
            trusted &= is_trusted(&metric, distances) | (lane_numbers() >= count);
    }
    return bits_below(keep(trusted, splat(-1)), splat(0)) == ALL_LANES;
}

// The finishes of FC_SHARED_COLUMNS get the dot product and the two sizes.
FINISH(as_sparse_cosine) { return choose(t->b * t->c > 0, from_cosine(t->a), splat(NAN)); }

#define DEFINE_FINISH(X, rule)                                                                 \
    FINISH(rule##_of_sizes) { return rule(from_margins(t->a, t->b, t->c, t->used)); }
BOOLEAN_RULES(DEFINE_FINISH, )

#define DEFINE_PAIR(name, step, finish, method)                                                \
    static double name##_pair(const fc_metric *metric, fc_sparse_row x, fc_sparse_row y) {     \
        return merge_pair((sparse_hooks){step, finish, method}, metric, x, y);                 \
    }
DEFINE_PAIR(careful_minkowski, add_scaled_power, as_scaled_root, FC_PAIR_BY_PAIR)
DEFINE_PAIR(careful_cosine, add_square, as_half, FC_PAIR_BY_PAIR)

#define SUMS_POWERS .careful = careful_minkowski_pair

// X(name, step, finish, method, traits of fc_sparse_formula...)
// clang-format off
#define SPARSE_FORMULAS(X)                                                                     \
    X(euclidean, add_square, as_root, FC_ALL_TERMS, SUMS_POWERS, .relation = FC_EXPANDED_ROOT) \
    X(sqeuclidean, add_square_weight_first, as_sum, FC_ALL_TERMS,                              \
      .relation = FC_EXPANDED_SQUARE)                                                          \
    X(cityblock, add_difference, as_sum, FC_ALL_TERMS, )                                       \
    X(chebyshev, take_largest_difference, as_is, FC_ALL_TERMS, )                               \
    X(minkowski, add_power, as_pth_root, FC_ALL_TERMS, SUMS_POWERS)                            \
    X(minkowski_cube, add_cube, as_pth_root, FC_ALL_TERMS, SUMS_POWERS)                        \
    X(canberra, add_canberra, as_sum, FC_ALL_TERMS, )                                          \
    X(hamming, add_mismatch, as_share, FC_ALL_TERMS, )                                         \
    X(mismatches, add_mismatch, as_sum, FC_ALL_TERMS, )                                        \
    X(braycurtis, add_bray_curtis, as_ratio, FC_PAIR_BY_PAIR, )                                \
    X(jaccard, add_jaccard, as_jaccard, FC_PAIR_BY_PAIR, )                                     \
    X(cosine, add_product, as_sparse_cosine, FC_SHARED_COLUMNS,                                \
      .careful = careful_cosine_pair, .relation = FC_ONE_LESS_PRODUCT)                         \
    ON_ONES(X, jaccard, .relation = FC_TANIMOTO)                                               \
    ON_ONES(X, mismatches, .relation = FC_EXPANDED_SQUARE)                                     \
    ON_ONES(X, hamming, )                                                                      \
    ON_ONES(X, dice, )                                                                         \
    ON_ONES(X, rogerstanimoto, )                                                               \
    ON_ONES(X, russellrao, )                                                                   \
    ON_ONES(X, sokalsneath, )                                                                  \
    ON_ONES(X, yule, )
// clang-format on

// A Boolean row holds 1 wherever it is true.
#define ON_ONES(X, rule, ...)                                                                  \
    X(rule##_bits, add_product, rule##_of_sizes, FC_SHARED_COLUMNS, __VA_ARGS__)

// The compiler drops the functions that the table does not name.
#define DEFINE_KERNELS(name, step, finish, method, ...)                                        \
    DEFINE_PAIR(name, step, finish, method)                                                    \
    static inline double name##_of_product(const fc_metric *metric, double product,            \
                                           double x_size, double y_size) {                     \
        tally t = {splat(product), splat(x_size), .c = splat(y_size)};                         \
        return finish_sums((sparse_hooks){step, finish, method}, &t, metric)[0];               \
    }                                                                                          \
    static inline void name##_prepare(const fc_metric *metric, fc_inverted_index *index) {     \
        prepare_terms((sparse_hooks){step, finish, method}, metric, index);                    \
    }                                                                                          \
    static inline bool name##_row(const fc_metric *metric, const fc_inverted_index *index,     \
                                  fc_sparse_row query, fc_range points, double *out) {         \
        return measure_row((sparse_hooks){step, finish, method}, *metric, *index, query,       \
                           points, out);                                                       \
    }
SPARSE_FORMULAS(DEFINE_KERNELS)

#define LIST_FORMULA(label, step, finish, how, ...)                                            \
    {.name = #label,                                                                           \
     .method = how,                                                                            \
     .takes_weights = how != FC_SHARED_COLUMNS,                                                \
     .pair = label##_pair,                                                                     \
     .of_product = how == FC_SHARED_COLUMNS ? label##_of_product : NULL,                       \
     .prepare = how == FC_ALL_TERMS ? label##_prepare : NULL,                                  \
     .row = how == FC_PAIR_BY_PAIR ? NULL : label##_row,                                       \
     __VA_ARGS__},
static const fc_sparse_formula formulas[] = {SPARSE_FORMULAS(LIST_FORMULA){0}};

FC_KERNEL_TABLE(sparse) = {formulas, sparse_unit_row};
