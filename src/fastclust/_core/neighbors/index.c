// Lists the points, and chooses the kind of index.
//
// What matters is the dimension of the data, not of their space, so each kind is tried on a few
// queries. The choice goes by counts, not clocks: it can decide ties, and must be repeatable.
#include "neighbors/index.h"

#include "base/random.h"
#include "base/threads.h"
#include "kernels/candidate_list.h"
#include "kernels/kd_walk.h"
#include "neighbors/duplicates.h"
#include "neighbors/kinds.h"

enum { RUN = 1 << 14 };

enum {
    FEW_QUERIES = 48,             // for which building an index takes longer than brute force
    FEW_POINTS = 128,             // likewise
    FEW_FEATURES = 4,             // in which a kd-tree always wins
    BYTE_FEATURES = 96,           // from which products outweigh the looser bound of bytes
    DISTANCES_PER_NEIGHBOR = 200, // brute force computes as many while a filter confirms one
    LEAST_SAMPLE = 128,           // points in a trial kd-tree
    MINKOWSKI_FEATURES = 8        // beyond which a Euclidean ball is too loose about such a one
};

static void list_points(fc_neighbor_index *index, bool keeps_duplicates) {
    fc_job *job = index->job;
    const fc_index n = index->source->n;
    index->row = FC_NEW(job, fc_index, n);
    const void *mark = fc_mark(job);
    fc_index *next_row = keeps_duplicates ? NULL : FC_NEW(job, fc_index, n);
    if (next_row)
        fc_find_duplicates(job, &index->source->rows, next_row);
    if (fc_failed(job))
        return;
    index->count = 0;
    for (fc_index i = 0; i < n; i++) {
        index->row[index->count] = i;
        index->count += !next_row || next_row[i] == i;
    }
    index->live = index->count;
    index->anchors = fc_rows_subset(&index->source->rows, index->row, index->count);
    index->next_row = index->count < n ? next_row : NULL;
    if (!index->next_row) {
        fc_release(job, mark);
        return;
    }
    // From the last row back, each duplicate goes to the front of its first row's list.
    for (fc_index i = n - 1; i >= 0; i--) {
        const fc_index first = next_row[i];
        if (first < i) {
            next_row[i] = next_row[first] == first ? FC_NONE : next_row[first];
            next_row[first] = i;
        } else if (first == i) {
            next_row[i] = FC_NONE;
        }
    }
}

// The leaves that a search reads in a kd-tree of `count` of the points.
static double leaves_in_sample(const fc_neighbor_index *index, fc_index count) {
    const void *mark = fc_mark(index->job);
    fc_neighbor_index sample = *index;
    sample.count = count;
    sample.live = count;
    sample.row = FC_NEW(index->job, fc_index, count);
    const fc_index stride = index->count / count;
    uint64_t state = 0;
    for (fc_index k = 0; sample.row && k < count; k++)
        sample.row[k] = index->row[k * stride + fc_draw(&state, stride)];
    sample.anchors = fc_rows_subset(&index->source->rows, sample.row, count);
    fc_build_kd_tree(&sample);
    const double leaves = fc_failed(index->job) ? 1 : fc_probe_kd_tree(&sample);
    fc_release(index->job, mark);
    return leaves;
}

// Tries ever larger samples, and extrapolates from the last two.
static bool suits_kd_tree(const fc_neighbor_index *index, fc_index_options options) {
    const double n = (double)index->count;
    const double d = (double)index->space.d;
    if (index->space.geometry == FC_MINKOWSKI)
        return d <= MINKOWSKI_FEATURES && n >= 16 * pow(4, d);
    if (d <= FEW_FEATURES)
        return true;
    if (index->count < 4 * LEAST_SAMPLE)
        return d <= 4 * FEW_FEATURES;

    // Nanoseconds, as measured. The more features, the more the late searches of a linkage
    // outweigh the first ones, which are all that a probe sees.
    const double filter_row = 2000 + n * (0.1 + 0.005 * d);
    const double leaf = (20 + 3 * d) * (1 + d / 32) * fc_greater(options.search_cost, 1);
    // Without an index, duplicates would count as rows of their own.
    const double copies = options.needs_kd_tree ? (double)index->source->n / n : 1;
    const double affordable = fc_greater(filter_row * copies * copies / leaf, 3);
    double leaves = 1;
    double growth = 1;
    for (fc_index share = 64; share >= 4 && leaves * growth <= affordable; share /= 4) {
        if (index->count / share < LEAST_SAMPLE)
            continue;
        const double more = leaves_in_sample(index, index->count / share);
        growth = fc_lesser(more / leaves, share == 4 ? 4 : 1);
        leaves = more;
    }
    return leaves * growth <= affordable;
}

static void build(fc_neighbor_index *index, fc_index_kind kind, fc_index expected) {
    index->kind = kind;
    if (fc_failed(index->job))
        return;
    if (kind == FC_KD_TREE)
        fc_build_kd_tree(index);
    else if (kind == FC_BRUTE_FORCE)
        fc_build_brute_force(index);
    else if (kind == FC_INVERTED_INDEX)
        fc_build_inverted_index(index);
    else
        fc_build_filter(index, kind == FC_FILTERED_BYTES ? FC_BYTE_COPY : FC_FLOAT_COPY,
                        expected);
}

// Tight groups defeat bytes, and ties among very many points defeat any filter.
typedef enum { FILTER_SUITS, FILTER_TOO_COARSE, TOO_MANY_TIES } verdict;

static verdict try_filter(fc_neighbor_index *index, fc_index_kind kind, fc_index expected) {
    const void *mark = fc_mark(index->job);
    build(index, kind, expected);
    if (fc_failed(index->job))
        return FILTER_SUITS;
    // A linkage's lists must still prove a neighbour after the first has merged away.
    const fc_filter_probe probe = fc_probe_filter(index, fc_max(expected, 2));
    const double n = (double)index->count;
    const double spare = probe.evaluations - FC_LONGEST_LIST;
    if (kind == FC_FILTERED_BYTES ? probe.unproven <= 0.35 && spare <= n / 128 : spare <= n / 8)
        return FILTER_SUITS;
    fc_release(index->job, mark);
    return probe.visits - FC_LONGEST_LIST > n / 2 ? TOO_MANY_TIES : FILTER_TOO_COARSE;
}

// False if plain brute force would be faster.
static bool build_best(fc_neighbor_index *index, fc_index_options options) {
    const bool is_loose = index->space.geometry == FC_MINKOWSKI;
    // Brute force would take each duplicate as a point of its own.
    const bool must_prune = options.needs_geometry || 8 * index->count <= index->source->n;
    if (suits_kd_tree(index, options) || (is_loose && must_prune)) {
        build(index, FC_KD_TREE, 0);
        return true;
    }
    if (options.needs_kd_tree || is_loose)
        return false;
    const double pairs_per_point = pow((double)index->source->n, 2) / (double)index->count;
    if (!must_prune && pairs_per_point < DISTANCES_PER_NEIGHBOR * (double)options.expected)
        return false;
    verdict bytes = FILTER_TOO_COARSE;
    if (index->space.d >= BYTE_FEATURES)
        bytes = try_filter(index, FC_FILTERED_BYTES, options.expected);
    if (bytes == FILTER_SUITS)
        return true;
    if (!must_prune)
        return bytes != TOO_MANY_TIES &&
               try_filter(index, FC_FILTERED_FLOATS, options.expected) == FILTER_SUITS;
    build(index, FC_FILTERED_FLOATS, options.expected);
    return true;
}

static bool pays_to_prune(const fc_source *source, fc_index_options options) {
    if (options.needs_geometry || options.needs_kd_tree)
        return true;
    return source->n > FEW_POINTS && !(options.outside && options.outside->n <= FEW_QUERIES);
}

static bool build_with_geometry(fc_neighbor_index *index, fc_index_options options,
                                fc_index_kind kind) {
    if (index->source->n >= FC_NUMBER_MASK || kind == FC_INVERTED_INDEX)
        return false;
    index->space = fc_space_of(index->job, index->source, options.outside);
    if (index->space.geometry == FC_NO_GEOMETRY)
        return false;
    list_points(index, options.keeps_duplicates);
    if (fc_failed(index->job))
        return true;
    if (kind == FC_ANY_INDEX)
        return build_best(index, options);
    build(index, kind, options.expected);
    return true;
}

fc_neighbor_index *fc_neighbor_index_new(fc_job *job, const fc_source *source,
                                         fc_index_options options) {
    const fc_index_kind kind = options.kind ? *options.kind : FC_ANY_INDEX;
    const fc_index queries = options.outside ? options.outside->n : source->n;
    const double brute_force = (double)queries * (double)source->n * fc_source_cost(source);
    fc_neighbor_index *index = FC_NEW(job, fc_neighbor_index, 1);
    if (fc_failed(job))
        return NULL;
    *index = (fc_neighbor_index){.job = job, .source = source, .outside = options.outside};
    index->workers = fc_start_workers(job, brute_force / 4);
    index->blocks = FC_NEW(job, fc_block, index->workers);
    for (int w = 0; w < index->workers && !fc_failed(job); w++)
        index->blocks[w] = fc_block_new(job, source, FC_PANEL);

    const void *mark = fc_mark(job);
    const bool prunes =
        kind == FC_ANY_INDEX ? pays_to_prune(source, options) : kind != FC_BRUTE_FORCE;
    if (!(prunes && build_with_geometry(index, options, kind))) {
        fc_release(job, mark);
        if (options.needs_geometry || options.needs_kd_tree)
            fc_fail(job, FC_GAVE_UP);
        index->space = (fc_space){.geometry = FC_NO_GEOMETRY};
        list_points(index, true);
        build(index, prunes && fc_can_invert(index) ? FC_INVERTED_INDEX : FC_BRUTE_FORCE, 0);
    }
    if (fc_failed(job))
        return NULL;
    const fc_geometry geometry = index->space.geometry;
    index->is_exact = index->kind == FC_KD_TREE && !index->space.scales &&
                      (geometry == FC_EUCLIDEAN || geometry == FC_SQUARED);
    if (options.kind)
        *options.kind = index->kind;
    return index;
}

void fc_use_components(fc_neighbor_index *index, bool with_cores) {
    const fc_index padded = fc_round_up(index->count, FC_LEAF);
    index->component = FC_ZEROS(index->job, fc_index, padded);
    index->core = with_cores ? FC_ZEROS(index->job, double, padded) : NULL;
    index->is_reducible = true;
}

static void start_centroids(void *context, fc_index task, int worker) {
    (void)worker;
    const fc_neighbor_index *index = context;
    const fc_range points = fc_chunk(task, RUN, index->count);
    for (fc_index p = points.begin; p < points.end; p++) {
        index->offset[p] = NULL;
        index->variance[p] = 0;
        index->inverse_weight[p] = 0.5;
        index->merged_into[p] = p;
    }
}

void fc_use_centroids(fc_neighbor_index *index, bool is_reducible) {
    fc_job *job = index->job;
    index->offset = FC_NEW(job, double *, index->count);
    index->variance = FC_NEW(job, double, fc_round_up(index->count, FC_LEAF));
    index->inverse_weight = FC_NEW(job, double, fc_round_up(index->count, FC_LEAF));
    index->merged_into = FC_NEW(job, fc_index, index->count);
    index->is_reducible = is_reducible;
    const int workers = fc_start_workers(job, 10 * (double)index->count);
    fc_parallel(job, workers, fc_chunks(index->count, RUN), start_centroids, index);
}

void fc_points_changed(fc_neighbor_index *index, const fc_change *changes, fc_index count) {
    for (fc_index k = 0; k < count; k++) {
        if (changes[k].gone != FC_NONE) {
            index->merged_into[changes[k].gone] = changes[k].kept;
            fc_vacate(index, changes[k].gone);
            index->live--;
        }
    }
    if (!fc_failed(index->job))
        index->methods->read_changes(index, changes, count);
}

void fc_ask_metric_of_rows(const fc_neighbor_index *index, const fc_query *query,
                           const fc_index *rows, fc_index count, double *distances) {
    const bool is_outside = query->point == FC_NONE;
    fc_block_read_list(&index->blocks[query->worker], is_outside ? index->outside : NULL,
                       is_outside ? query->row : index->row[query->point], rows, count,
                       distances);
    for (fc_index k = 0; k < count; k++)
        if (!(distances[k] >= 0 &&
              distances[k] < INFINITY)) // the rows were finite at the start
            fc_fail(index->job, FC_CHANGED);
}
