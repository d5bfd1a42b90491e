// A cluster's candidate list: a few clusters near it, and a radius within which are no others.
//
// Candidates go out of date as they merge. A union's distance is exact if all its parts were
// listed exactly. Otherwise the radius stands in for the missing parts, which makes it a lower
// bound. The list of a new union combines its parts' lists in the same way.
#pragma once

#include "hierarchy/candidates/forest.h"

typedef struct {
    double distance;
    uint32_t node;
    bool is_exact; // or else the distance is a lower bound
} fc_candidate;

typedef struct {
    fc_candidate *candidates; // of nodes that do not overlap, in no order
    fc_index count;
    double radius;
} fc_candidate_list;

enum { FC_MIN_CANDIDATES = 16, FC_MAX_CANDIDATES = 1024 }; // a list's capacity

// Drops about the farther half of FC_MIN_CANDIDATES or more, and shrinks the radius to match.
void fc_halve_list(fc_candidate_list *list);

// Takes an exact distance into account while a list is being filled.
FC_INLINE void fc_offer_candidate(fc_candidate_list *list, fc_index capacity, fc_index node,
                                  double distance) {
    if (!(distance < list->radius))
        return;
    list->candidates[list->count++] = (fc_candidate){distance, (uint32_t)node, true};
    if (list->count >= capacity)
        fc_halve_list(list);
}

// The least exact distance in a list and the least bound, each with its place or FC_NONE.
typedef struct {
    fc_best exact, bound;
} fc_least_candidates;

fc_least_candidates fc_find_least(const fc_candidate_list *list);

// The distance to the nearest root, from a list that has just been filled.
FC_INLINE double fc_least_distance(const fc_candidate_list *list) {
    return fc_lesser(fc_find_least(list).exact.value, list->radius);
}

typedef struct fc_list_scratch fc_list_scratch;
fc_list_scratch *fc_list_scratch_new(const fc_forest *forest);

// Replaces the candidates that have merged by their roots.
void fc_update_list(fc_forest *forest, fc_list_scratch *scratch, fc_candidate_list *list);

// The list of a new union, in the memory of `first`, from the lists of its two children. Those
// must have been up to date just before the merge.
fc_candidate_list fc_unite_lists(fc_forest *forest, fc_list_scratch *scratch, fc_index parent,
                                 fc_candidate_list first, fc_candidate_list second,
                                 fc_index capacity);

// Whether a is at most b, give or take the rounding of a mean.
FC_INLINE bool fc_nearly_at_most(double a, double b) { return a <= b + 0x1p-45 * fabs(b); }
