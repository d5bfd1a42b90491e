// The dissimilarity matrix of the active clusters, stored so that no column is ever written.
//
// Updating a column of a condensed matrix costs a cache miss an entry. Here a merge writes one
// new row, the union's distance to every active cluster, and nothing else. So the distance
// between two clusters is in the row of the younger one, or in the source if both are leaves.
// To read all of a cluster's distances, take its own row and pick its entry out of each younger
// row. Those reads are independent, so they can be prefetched and shared among workers. Every
// distance is computed once, exactly as in the textbook algorithm.
//
// A cluster is named by its slot (clusters.h), and columns are in the order of slots. When
// enough clusters have merged, a new generation begins, whose rows have no columns for them.
// Older rows keep their generation's columns, unless memory runs short (compaction.c).
#pragma once

#include "distance/block.h"
#include "hierarchy/engine.h"
#include "hierarchy/matrix/row_pool.h"

enum {
    FC_COLUMN_BLOCK = 512, // columns are divided among workers, and searched, in such blocks
    FC_CACHED_ROWS = 12,
    FC_SMALL_MATRIX = 1900, // up to this many points, small.c keeps a full square in 29 MB
};

typedef struct {
    const double *row;   // NULL for a leaf
    fc_index birth;      // 0 for a leaf, k for the k-th union, FC_NONE once it has merged
    uint32_t generation; // of its row
    uint32_t slot;
} fc_matrix_cluster;

// A union's row, and the union's column in the current generation.
typedef struct {
    const double *row;
    uint32_t birth, generation, column;
} fc_row_reference;

// One cluster's distances by column. Its own is infinite, and inactive columns hold anything.
typedef struct {
    fc_index slot;         // FC_NONE if unused
    fc_index first_column; // earlier ones are not filled in
    fc_index n_merges;     // when it was last brought up to date
    fc_index last_use;     // 0 if unused
    double *values;
    fc_best *minima; // of each column block, a cache line apart
} fc_cached_row;

// The clusters whose columns one worker reads. Of p partitions, each has every p-th block.
typedef struct {
    _Alignas(64) fc_block leaves; // as of the start of the generation
    uint32_t *leaf_columns;
    fc_row_reference *unions; // oldest first
    fc_index n_unions;
    bool needs_validation; // it has read a distance that the method may not accept

    // Scratch, to fill a cached row.
    double *leaf_distances;
    const double **entries; // of younger rows
    uint32_t *entry_columns;
} fc_partition;

typedef struct {
    fc_job *job;
    fc_source source;
    fc_linkage_options options;
    bool allows_infinity;
    bool is_validated, has_negatives;

    fc_index n, n_merges;
    fc_edge *merges;             // a < b, and the union takes slot b
    fc_matrix_cluster *clusters; // by slot
    uint32_t *points;            // by slot: a leaf's index in the source

    fc_index generation, n_columns;
    uint32_t **columns; // by generation, then slot
    uint32_t *slots;    // by column
    double *sizes;      // by column; 0 if inactive

    fc_row_pool pool;
    int n_partitions;
    fc_partition *partitions;
    fc_cached_row cache[FC_CACHED_ROWS];
    fc_index n_cache_uses;
    double *rule_scratch; // for a user's rule

    // A small matrix has a square in place of the pool and the cache, and one partition.
    struct {
        double *square; // NULL unless the matrix is small
        fc_index stride;
        uint32_t *n_merges; // by slot: when its row was last brought up to date
    } small;
} fc_matrix;

// The caller sets the fields up to `allows_infinity`, and `merges`, and zeroes the rest.
bool fc_matrix_init(fc_matrix *matrix);

// Merges the clusters in slots a < b.
void fc_matrix_merge(fc_matrix *matrix, fc_index a, fc_index b, double height);

// A cluster's distances by column, valid until the next call; NULL on failure.
const double *fc_matrix_row(fc_matrix *matrix, fc_index slot);

// The nearest cluster in the columns from `first_column` on, or FC_NO_BEST if no distance there
// is finite. The lowest slot wins a tie, except that `preferred`, unless it is FC_NONE, wins
// all of its own.
fc_best fc_matrix_nearest(fc_matrix *matrix, fc_index slot, fc_index first_column,
                          fc_index preferred);

// Checks every distance in the source. See fc_validate() for `nearest`.
void fc_matrix_validate(fc_matrix *matrix, fc_best *nearest);

FC_INLINE fc_index fc_column(const fc_matrix *matrix, fc_index slot) {
    return matrix->columns[matrix->generation][slot];
}

FC_INLINE bool fc_is_leaf(const fc_matrix *matrix, fc_index slot) {
    return matrix->clusters[slot].birth == 0;
}

// The distance between two active clusters that are not both leaves.
FC_INLINE double fc_matrix_entry(const fc_matrix *matrix, fc_index a, fc_index b) {
    const bool a_is_younger = matrix->clusters[a].birth > matrix->clusters[b].birth;
    const fc_matrix_cluster younger = matrix->clusters[a_is_younger ? a : b];
    return younger.row[matrix->columns[younger.generation][a_is_younger ? b : a]];
}

// The rest is for the files of this folder.

// How many of a partition's unions were made by the first `n_merges` merges.
FC_INLINE fc_index fc_unions_born_by(const fc_partition *partition, fc_index n_merges) {
    fc_index low = 0;
    for (fc_index count = partition->n_unions; count > 0; count /= 2)
        low += partition->unions[low + count / 2].birth <= n_merges ? count - count / 2 : 0;
    return low;
}

// Starts a generation that leaves out the inactive clusters, and writes its `columns` by slot.
void fc_renumber_columns(fc_matrix *matrix, uint32_t *columns);

// cached_rows.c. A row is NULL on failure. It stays valid until the next merge, or until
// FC_CACHED_ROWS - 1 others have been asked for.
const fc_cached_row *fc_cache_row(fc_matrix *matrix, fc_index slot, fc_index first_column);

// Copies a union's row into the current generation's columns. `out` may overlap a row of an
// older generation, if it starts no later.
void fc_copy_union_row(const fc_matrix *matrix, fc_matrix_cluster cluster, fc_range columns,
                       double *out);

// compaction.c
void fc_compact_unions(fc_matrix *matrix, fc_index rows_needed); // as a generation begins
bool fc_compact_leaves(fc_matrix *matrix); // before a row is taken; true if the source changed

// small.c
bool fc_small_matrix_init(fc_matrix *matrix); // false if a distance needs validation
double *fc_small_matrix_row(fc_matrix *matrix, fc_index slot);
void fc_small_matrix_merge(fc_matrix *matrix, fc_index a, fc_index b, double height);
