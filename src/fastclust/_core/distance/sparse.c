#include "distance/sparse.h"

enum {
    SAMPLED_PAIRS = 64,
    CACHED_POSTINGS = 16 << 10, // that stay in the second-level cache
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
};

static fc_index count_shared(fc_sparse_row x, fc_sparse_row y) {
    fc_index shared = 0;
    for (fc_index i = 0, j = 0; i < x.count && j < y.count;) {
        const int32_t x_column = x.columns[i], y_column = y.columns[j];
        shared += x_column == y_column;
        i += x_column <= y_column;
        j += y_column <= x_column;
    }
    return shared;
}

// The columns that two rows share, on average over a few pairs that lie far apart.
static double typical_overlap(const fc_rows *rows) {
    const fc_index half = rows->n / 2, pairs = fc_min(half / 4, SAMPLED_PAIRS);
    double shared = 0;
    for (fc_index s = 0; s < pairs; s++) {
        const fc_index i = s * half / pairs;
        shared += (double)count_shared(fc_nonzeros(rows, i), fc_nonzeros(rows, i + half));
    }
    return shared / (double)fc_max(pairs, 1);
}

static double sparse_cost(const fc_metric *metric, double term_cost, const fc_rows *rows) {
    switch (metric->sparse->method) {
    case FC_SHARED_COLUMNS: return 0.7 + 0.03 * metric->nonzeros + typical_overlap(rows);
    case FC_ALL_TERMS: return 1 + (0.4 + 0.1 * term_cost) * metric->nonzeros;
    default: return 10 + 8 * metric->nonzeros;
    }
}

bool fc_sparse_metric_init(fc_metric *metric, const char *name, const fc_rows *rows) {
    const fc_sparse_formula *formula = fc_sparse()->formulas;
    while (formula->name && strcmp(formula->name, name) != 0)
        formula++;
    if (!formula->name || (metric->weights && !formula->takes_weights))
        return false;
    const fc_formula *dense = fc_find_formula(name);
    metric->sparse = formula;
    metric->geometry = FC_NO_GEOMETRY;
    metric->nonzeros = (double)rows->starts[rows->n] / (double)fc_max(rows->n, 1);
    metric->cost = sparse_cost(metric, dense->cost, rows);
    // The dense bound grows with the columns, but zeros add no rounding error.
    if (dense->weakness == FC_CLOSE_ROWS_CANCEL)
        metric->trusted = fc_lesser(metric->trusted, 0.25);
    return true;
}

// A query under FC_ALL_TERMS reads every posting, so those should stay in the cache.
fc_index fc_points_per_index(const fc_metric *metric) {
    if (metric->sparse->method != FC_ALL_TERMS)
        return FC_INDEX_POINTS;
    const fc_index fit = (fc_index)(CACHED_POSTINGS / (1 + metric->nonzeros));
    return fc_clamp(fit / FC_PANEL * FC_PANEL, FC_PANEL, FC_INDEX_POINTS);
}

// A bound on the entries of the `count` longest rows, from a histogram of their lengths.
static fc_index most_entries(const fc_rows *rows, fc_index count) {
    enum { CLASSES = 33 }; // class c has the lengths of c binary digits
    fc_index members[CLASSES] = {0}, entries[CLASSES] = {0};
    for (fc_index i = 0; i < rows->n; i++) {
        const fc_index length = fc_nonzeros(rows, i).count;
        const int digits = length ? 64 - __builtin_clzll((uint64_t)length) : 0;
        members[digits]++;
        entries[digits] += length;
    }
    fc_index bound = 0;
    for (int c = CLASSES - 1; c > 0; c--) {
        const fc_index taken = fc_min(members[c], count);
        bound += fc_min(entries[c], taken << c);
        count -= taken;
    }
    return bound;
}

fc_sparse_block *fc_sparse_block_new(fc_job *job, const fc_source *source, fc_index capacity) {
    const fc_index n_indexes = fc_chunks(capacity, fc_points_per_index(&source->metric));
    const fc_index room =
        source->metric.sparse->row ? most_entries(&source->rows, capacity) : 0;
    const fc_sparse_block parts = {
        .indexes = FC_NEW(job, fc_inverted_index, n_indexes),
        .room = room,
        .postings = FC_NEW(job, fc_posting, room),
        .spare = FC_NEW(job, fc_posting, room),
        .directories =
            FC_NEW(job, fc_index, fc_directory_size(room) + n_indexes * fc_directory_size(0)),
        .sizes = FC_NEW(job, double, capacity),
    };
    fc_sparse_block *block = FC_NEW(job, fc_sparse_block, 1);
    if (block)
        *block = parts;
    return block;
}

// One stable pass of a radix sort.
static void sort_by_digit(const fc_posting *from, fc_index count, int shift, fc_posting *to) {
    fc_index next[DIGITS + 1] = {0};
    for (fc_index e = 0; e < count; e++)
        next[(from[e].column >> shift & (DIGITS - 1)) + 1]++;
    for (int digit = 0; digit < DIGITS; digit++)
        next[digit + 1] += next[digit];
    for (fc_index e = 0; e < count; e++)
        to[next[from[e].column >> shift & (DIGITS - 1)]++] = from[e];
}

static void write_directory(fc_inverted_index *index, fc_index d) {
    const fc_index last = fc_max(d - 1, 0);
    index->shift = 0;
    while ((last >> index->shift) + 2 > fc_directory_size(index->n_postings))
        index->shift++;
    const fc_index buckets = (last >> index->shift) + 1;
    memset(index->directory, 0, (size_t)(buckets + 1) * sizeof *index->directory);
    for (fc_index e = 0; e < index->n_postings; e++)
        index->directory[(index->postings[e].column >> index->shift) + 1]++;
    for (fc_index b = 0; b < buckets; b++)
        index->directory[b + 1] += index->directory[b];
}

void fc_invert(const fc_rows *rows, fc_inverted_index *index, fc_posting *spare) {
    int passes = 0;
    while ((fc_index)1 << passes * DIGIT_BITS < rows->d)
        passes++;
    // Each pass moves the postings to the other array, and the last must leave them in place.
    fc_posting *const arrays[2] = {index->postings, spare};
    fc_posting *unsorted = arrays[passes % 2];
    fc_index count = 0;
    for (fc_index i = 0; i < rows->n; i++) {
        const fc_sparse_row row = fc_nonzeros(rows, i);
        index->sizes[i] = fc_sparse_size(row);
        for (fc_index e = 0; e < row.count; e++)
            unsorted[count++] = (fc_posting){row.columns[e], (int32_t)i, row.values[e]};
    }
    for (int pass = 0; pass < passes; pass++) {
        const int from = (passes - pass) % 2;
        sort_by_digit(arrays[from], count, pass * DIGIT_BITS, arrays[!from]);
    }
    index->count = rows->n;
    index->n_postings = count;
    write_directory(index, rows->d);
}

void fc_sparse_block_pack(fc_sparse_block *block, const fc_source *source, const fc_index *ids,
                          fc_index count) {
    const fc_sparse_formula *formula = source->metric.sparse;
    const fc_index width = fc_points_per_index(&source->metric);
    fc_index used = 0, *directory = block->directories;
    block->ids = ids;
    for (fc_index first = 0; first < count; first += width) {
        const fc_rows rows =
            fc_rows_subset(&source->rows, ids + first, fc_min(width, count - first));
        fc_index entries = 0;
        for (fc_index i = 0; i < rows.n; i++)
            entries += fc_nonzeros(&rows, i).count;
        fc_inverted_index *index = &block->indexes[first / width];
        *index = (fc_inverted_index){
            .n_postings = FC_NONE,
            .postings = block->postings + used,
            .terms = block->spare + used,
            .sizes = block->sizes + first,
            .directory = directory,
        };
        if (!formula->row || used + entries > block->room) // as it may be if ids repeat
            continue;
        fc_invert(&rows, index, index->terms);
        if (formula->prepare)
            formula->prepare(&source->metric, index);
        used += entries;
        directory += fc_directory_size(entries);
    }
}

static void recompute_untrusted(const fc_source *source, fc_sparse_row query,
                                const fc_index *ids, fc_index count, double *out) {
    const fc_metric *metric = &source->metric;
    fc_pair_kernel *careful = metric->sparse->careful;
    for (fc_index c = 0; careful && c < count; c++) {
        // A weight of 0 makes NaN of a term that has overflowed.
        const bool may_overflow = out[c] == INFINITY || (metric->weights && isnan(out[c]));
        if (out[c] < metric->trusted || may_overflow) {
            const double again = careful(metric, query, fc_nonzeros(&source->rows, ids[c]));
            out[c] = isnan(again) ? out[c] : again;
        }
    }
}

void fc_sparse_read_list(const fc_source *source, fc_sparse_row query, const fc_index *ids,
                         fc_index count, double *out) {
    const fc_metric *metric = &source->metric;
    for (fc_index c = 0; c < count; c++)
        out[c] = metric->sparse->pair(metric, query, fc_nonzeros(&source->rows, ids[c]));
    recompute_untrusted(source, query, ids, count, out);
}

double fc_sparse_distance_given(const fc_source *source, fc_sparse_row query, fc_index id,
                                double product, double square) {
    const fc_metric *metric = &source->metric;
    const fc_sparse_formula *formula = metric->sparse;
    if (formula->of_product) {
        // A Boolean row's square is its size, and cosines ask only whether that is positive.
        const double distance =
            formula->of_product(metric, product, (double)query.count, square);
        if (distance >= metric->trusted)
            return distance;
    }
    double distance;
    fc_sparse_read_list(source, query, &id, 1, &distance);
    return distance;
}

fc_product_bound fc_bound_products(const fc_metric *metric, double distance) {
    if (distance < 0) // as when a search has found enough
        return (fc_product_bound){0, -INFINITY};
    // Each of the sums has at most d terms, and errs by less than as many roundings of s.
    const double error = 4 * DBL_EPSILON * (double)(metric->d + 8);
    switch (metric->sparse->relation) {
    case FC_ONE_LESS_PRODUCT: return (fc_product_bound){0, distance - 1 + error};
    case FC_EXPANDED_SQUARE: return (fc_product_bound){0.5 - error, distance / 2};
    case FC_EXPANDED_ROOT: return (fc_product_bound){0.5 - error, distance * distance / 2};
    case FC_TANIMOTO: {
        const double similarity = fc_greater(1 - distance - error, 0);
        return (fc_product_bound){similarity / (1 + similarity), 0};
    }
    default: return (fc_product_bound){0, INFINITY};
    }
}

// `ids` and `out` begin at the first of the points.
static void read_index(const fc_inverted_index *index, const fc_source *source,
                       fc_sparse_row query, fc_range points, const fc_index *ids, double *out) {
    if (index->n_postings == FC_NONE)
        fc_sparse_read_list(source, query, ids, fc_length(points), out);
    else if (!source->metric.sparse->row(&source->metric, index, query, points, out))
        recompute_untrusted(source, query, ids, fc_length(points), out);
}

void fc_sparse_block_read(const fc_sparse_block *block, const fc_source *source,
                          fc_sparse_row query, fc_range columns, double *out) {
    const fc_index width = fc_points_per_index(&source->metric);
    for (fc_index c = columns.begin; c < columns.end;) {
        const fc_index first = c / width * width, end = fc_min(first + width, columns.end);
        read_index(&block->indexes[c / width], source, query,
                   (fc_range){c - first, end - first}, block->ids + c,
                   out + (c - columns.begin));
        c = end;
    }
}
