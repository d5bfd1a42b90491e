// What the files of the candidate-list engines share. engine.c describes the one for free ties,
// and chain_back_end.c the one for SciPy's.
#pragma once

#include "hierarchy/candidates/dense_rows.h"
#include "hierarchy/candidates/list.h"

typedef enum {
    FC_OPEN,
    FC_WAITING,   // its nearest neighbour has a nearer one, and cannot merge before a refill
    FC_EXHAUSTED, // its list does not prove which cluster is nearest
    FC_CHOSEN,    // the next pass will fill its list
} fc_root_status;

typedef struct {
    fc_candidate_list list;
    fc_root_status status;
    fc_best nearest; // when last searched; if the index is FC_NONE, the value is a lower bound
} fc_root_state;

FC_INLINE fc_root_state fc_open_root(fc_candidate_list list) {
    return (fc_root_state){list, FC_OPEN, {-INFINITY, FC_NONE}};
}

typedef struct {
    fc_job *job;
    fc_forest forest;
    fc_root_state *states;     // by node
    fc_index capacity;         // of each list
    fc_index_kind *index_kind; // as in fc_index_options
    fc_dense_rows_pool *dense_rows;
    fc_index min_large; // leaves in a root for which every pass keeps a dense row
    int workers;
    fc_measurer *measurers; // by worker

    fc_index *roots;    // in the order of the last pass: the large ones, then the chosen ones
    fc_members members; // of those roots; scratch between passes
    fc_index n_large, n_chosen;
    double share_met;             // see fc_pass
    _Atomic fc_index faulty_pair; // as an offset in the square of those roots

    fc_list_scratch *scratch;
    fc_index *chain;
    fc_ancestor *subtrees; // scratch, for as many as have dense rows
} fc_candidates;

// engine.c. Allocates all but the lists. The caller sets the job, the forest and `index_kind`.
void fc_start_candidates(fc_candidates *c, fc_dense_rows_options dense_rows);

// How long lists should be, if they may take this many bytes.
fc_index fc_list_capacity(const fc_forest *forest, double budget);

// merge.c. Makes every merge that the lists prove, but stops when `goal` roots are left.
void fc_merge_proven_pairs(fc_candidates *c, fc_index goal);

// Joins two roots whose lists are up to date, and returns their union, which takes over the
// room of the first list.
fc_index fc_merge_lists(fc_candidates *c, fc_index a, fc_index b, double height,
                        fc_index capacity);

// Measures two roots against each other, unless that is better left to parallel work.
bool fc_measure_pair(fc_candidates *c, fc_index a, fc_index b, double *distance);

// first_lists.c. Fills the lists before any merge, unless the data does not suit a kd-tree.
bool fc_fill_lists_from_index(fc_candidates *c);

// passes.c. Gives every root a new list, in new memory.
void fc_fill_lists(fc_candidates *c, fc_index capacity);

// Refills the lists of the large roots, and the exhausted lists of least bound, until those
// have `n_points` between them.
void fc_refill_lists(fc_candidates *c, fc_index n_points);

// The condensed distances between all roots, in the order in which it leaves `roots`.
double *fc_measure_roots(fc_candidates *c);

// Fails the job, naming points of these two roots whose distance is not finite.
void fc_blame_roots(fc_candidates *c, fc_index a, fc_index b);
