// The distances between live clusters, kept without ever writing down a column.
//
// A cluster lives in the slot of its highest row. A merge writes one new row, the union's
// distance to every live cluster, and nothing else. So of any two clusters, the younger one's
// row holds their distance, and two leaves find theirs in the source. To see all of a cluster's
// distances, take its own row and pick its entry out of each younger one. Those reads are
// independent, so they can be prefetched and shared among workers, and each distance is
// computed once, exactly as in the textbook algorithm.
//
// Rows list the clusters in slot order. When enough have died a new epoch begins, whose rows
// leave them out; older rows stay as they are, unless memory calls for repacking them.
#pragma once

#include "distance/block.h"
#include "hierarchy/engine.h"
#include "hierarchy/pool.h"

#define FC_GIGABYTE 1e9 // above which a stored triangle gets less memory on top

enum {
    FC_STRIPE = 512, // columns are dealt to the shares, and searched, in stripes
    FC_VIEWS = 12,
    FC_SMALL = 1900, // up to this many points, small_table.c takes over in 29 MB
};

typedef struct {
    const double *row; // NULL for a leaf
    fc_index born;     // merges so far, including its own; 0 for a leaf; FC_NONE once dead
    uint32_t epoch, slot;
} fc_cluster;

// A union, as its share lists it. Once it has merged again, `row` is a harmless stand-in.
typedef struct {
    const double *row;
    uint32_t born, epoch, column;
} fc_listing;

// One cluster's distances by column, with infinity for itself and anything for the dead.
typedef struct {
    fc_index slot; // FC_NONE if unused
    fc_index from; // columns before this one are not filled in
    fc_index seen; // merges that it reflects
    fc_index used; // when it was last asked for
    double *values;
    fc_best *least; // in each stripe, a cache line apart
} fc_view;

// What one worker looks after: the clusters in its stripes.
typedef struct {
    _Alignas(64) fc_block leaves; // as of the epoch's start
    uint32_t *leaf_columns;
    double *values;
    fc_listing *unions; // oldest first
    fc_index n_unions;
    const double **places; // scratch: entries to fetch from them,
    uint32_t *targets;     // and the columns that those go to
    bool suspect;          // it has read a distance that may be unfit
} fc_share;

typedef struct fc_table fc_table;

struct fc_table {
    fc_job *job;
    fc_source source;
    fc_linkage_options options;
    bool surveyed, has_negatives; // what fc_table_survey() has found

    fc_index n, n_merges;
    fc_edge *merges; // a < b, and the union takes b
    fc_cluster *clusters;
    uint32_t *points; // by slot: a leaf's place in the source, which fc_repack_leaves() shrinks

    fc_index epoch, width;
    uint32_t **columns; // by epoch, then slot
    uint32_t *slots;    // by column
    double *sizes;      // by column; 0 once dead

    fc_pool pool;
    int n_shares;
    fc_share *shares;
    fc_index clock;
    fc_view views[FC_VIEWS];
    double *rule_scratch;

    double *square; // instead of all that, in a small table
    fc_index stride;
    uint32_t *seen; // by slot: the merges that its row reflects
};

bool fc_table_init(fc_table *table, fc_job *job, const fc_source *source,
                   fc_linkage_options options, fc_edge *merges);

FC_INLINE fc_index fc_column(const fc_table *table, fc_index slot) {
    return table->columns[table->epoch][slot];
}

FC_INLINE bool fc_is_live(const fc_table *table, fc_index slot) {
    return table->clusters[slot].born != FC_NONE;
}

// How many of a share's unions were born in the first `merges` merges.
FC_INLINE fc_index fc_unions_until(const fc_share *share, fc_index merges) {
    fc_index low = 0;
    for (fc_index count = share->n_unions; count > 0; count /= 2)
        low += share->unions[low + count / 2].born <= merges ? count - count / 2 : 0;
    return low;
}

// The distance between two live clusters, of which at least one is not a leaf.
FC_INLINE double fc_between(const fc_table *table, fc_index a, fc_index b) {
    fc_cluster younger =
        table->clusters[table->clusters[a].born > table->clusters[b].born ? a : b];
    return younger.row[table->columns[younger.epoch][a + b - younger.slot]];
}

// The nearest live cluster, or the nearest in a higher slot. The lowest slot wins a tie, except
// that `favourite`, unless FC_NONE, wins all of its own.
fc_best fc_table_nearest(fc_table *table, fc_index slot, bool higher_only, fc_index favourite);

// A cluster's distances by column, until the next call; NULL on failure.
const double *fc_table_row(fc_table *table, fc_index slot);

// Looks for faults in the whole source, as fc_validate() does.
void fc_table_survey(fc_table *table, fc_best *nearest);

// Merges the clusters in slots a < b.
bool fc_table_merge(fc_table *table, fc_index a, fc_index b, double height);

// What the table's own files share.

// A current view from column `from` on, or NULL on failure. It lasts until the next merge, or
// until FC_VIEWS - 1 others have been asked for.
const fc_view *fc_table_view(fc_table *table, fc_index slot, fc_index from);

// A union's own row in today's columns. `out` may trail an older epoch's row in its memory.
void fc_read_own_row(const fc_table *table, fc_cluster own, fc_range columns, double *out);

// Starts an epoch whose `columns` leave out the dead.
void fc_table_renumber(fc_table *table, uint32_t *columns);

void fc_repack_unions(fc_table *table, fc_index merges_to_come); // as an epoch begins
bool fc_repack_leaves(fc_table *table); // before a row is taken; true if the source has changed

bool fc_square_init(fc_table *table); // false if a distance needs a closer look
double *fc_square_row(fc_table *table, fc_index slot);
void fc_square_merge(fc_table *table, fc_index a, fc_index b, double height);
