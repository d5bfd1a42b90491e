#include "hierarchy/candidates/list.h"

enum { SAMPLE = 15, UNSEEN = -1 };

// What a list knows of the parts of one root.
typedef struct {
    fc_candidate total;
    double share;
    fc_index n_leaves;
} known_parts;

struct fc_list_scratch {
    int32_t *positions; // by node: where it stands in the arrays below, or UNSEEN
    known_parts roots[FC_MAX_CANDIDATES];
    fc_candidate united[2 * FC_MAX_CANDIDATES];
};

fc_list_scratch *fc_list_scratch_new(const fc_forest *forest) {
    fc_list_scratch *scratch = FC_NEW(forest->job, fc_list_scratch, 1);
    int32_t *positions = FC_NEW(forest->job, int32_t, 2 * forest->n_leaves);
    if (!positions)
        return NULL;
    for (fc_index node = 0; node < 2 * forest->n_leaves; node++)
        positions[node] = UNSEEN;
    scratch->positions = positions;
    return scratch;
}

// Ranks are counted, since the branches of a sort would be mispredicted.
static double median_of_sample(const fc_candidate_list *list) {
    double sample[SAMPLE];
    for (fc_index k = 0; k < SAMPLE; k++)
        sample[k] = list->candidates[k * list->count / SAMPLE].distance;
    double median = -INFINITY;
    for (int k = 0; k < SAMPLE; k++) {
        int rank = 0;
        for (int other = 0; other < SAMPLE; other++)
            rank += sample[other] < sample[k];
        median = fc_greater(rank <= SAMPLE / 2 ? sample[k] : -INFINITY, median);
    }
    return median;
}

void fc_halve_list(fc_candidate_list *list) {
    const double radius = median_of_sample(list);
    fc_candidate *candidates = list->candidates;

    // Ties with the radius may stay or go. Some must stay, since they may be all that there is.
    fc_index room_for_ties = list->count / 2;
    for (fc_index k = 0; k < list->count; k++)
        room_for_ties -= candidates[k].distance < radius;
    fc_index kept = 0;
    for (fc_index k = 0; k < list->count; k++) {
        const fc_candidate candidate = candidates[k];
        const bool keeps_tie = (candidate.distance == radius) & (room_for_ties > 0);
        candidates[kept] = candidate;
        kept += (candidate.distance < radius) | keeps_tie;
        room_for_ties -= keeps_tie;
    }
    list->count = kept;
    list->radius = fc_lesser(radius, list->radius);
}

fc_least_candidates fc_find_least(const fc_candidate_list *list) {
    fc_best least[2] = {FC_NO_BEST, FC_NO_BEST};
    for (fc_index k = 0; k < list->count; k++) {
        const fc_candidate candidate = list->candidates[k];
        if (candidate.distance < least[candidate.is_exact].value)
            least[candidate.is_exact] = (fc_best){candidate.distance, k};
    }
    return (fc_least_candidates){.exact = least[true], .bound = least[false]};
}

// A candidate beyond the radius says no more than the radius does.
static void append_if_near(fc_candidate_list *list, fc_candidate candidate) {
    list->candidates[list->count] = candidate;
    list->count += fc_nearly_at_most(candidate.distance, list->radius);
}

void fc_update_list(fc_forest *forest, fc_list_scratch *scratch, fc_candidate_list *list) {
    const fc_method method = forest->method;
    const fc_index old_count = list->count;
    fc_index n_roots = 0;
    list->count = 0;
    for (fc_index k = 0; k < old_count; k++) {
        const fc_candidate part = list->candidates[k];
        if (fc_is_root(forest, part.node)) {
            append_if_near(list, part);
            continue;
        }
        const fc_ancestor root = fc_root_of(forest, part.node);
        int32_t *position = &scratch->positions[root.node];
        if (*position == UNSEEN) {
            *position = (int32_t)n_roots++;
            scratch->roots[*position] =
                (known_parts){.total = {fc_no_parts(method), (uint32_t)root.node, true}};
        }
        known_parts *known = &scratch->roots[*position];
        known->total.distance =
            fc_add_part(method, known->total.distance, part.distance, root.share);
        known->total.is_exact &= part.is_exact;
        known->share += root.share;
        known->n_leaves += forest->nodes[part.node].n_leaves;
    }
    for (fc_index k = 0; k < n_roots; k++) {
        const known_parts *known = &scratch->roots[k];
        fc_candidate total = known->total;
        if (known->n_leaves < forest->nodes[total.node].n_leaves) {
            // The sum may have been rounded down, and this must stay a lower bound.
            const double missing = fc_multiply_shares(1 - known->share - 0x1p-50, 1);
            total.distance = fc_add_part(method, total.distance, list->radius, missing);
            total.is_exact = false;
        }
        scratch->positions[total.node] = UNSEEN;
        append_if_near(list, total);
    }
}

fc_candidate_list fc_unite_lists(fc_forest *forest, fc_list_scratch *scratch, fc_index parent,
                                 fc_candidate_list first, fc_candidate_list second,
                                 fc_index capacity) {
    const fc_index *children = forest->nodes[parent].children;
    const double shares[2] = {forest->nodes[children[0]].share,
                              forest->nodes[children[1]].share};
    fc_candidate_list united = {
        scratch->united, 0, fc_to_union(forest->method, first.radius, second.radius, shares)};
    for (fc_index k = 0; k < second.count; k++)
        scratch->positions[second.candidates[k].node] = (int32_t)k;

    for (fc_index k = 0; k < first.count; k++) {
        fc_candidate candidate = first.candidates[k];
        int32_t *position = &scratch->positions[candidate.node];
        const fc_candidate other = *position == UNSEEN
                                       ? (fc_candidate){.distance = second.radius}
                                       : second.candidates[*position];
        *position = UNSEEN;
        candidate.distance =
            fc_to_union(forest->method, candidate.distance, other.distance, shares);
        candidate.is_exact &= other.is_exact;
        if (candidate.node != children[1])
            append_if_near(&united, candidate);
    }
    for (fc_index k = 0; k < second.count; k++) {
        fc_candidate candidate = second.candidates[k];
        const bool is_only_in_second = scratch->positions[candidate.node] != UNSEEN;
        scratch->positions[candidate.node] = UNSEEN;
        candidate.distance =
            fc_to_union(forest->method, first.radius, candidate.distance, shares);
        candidate.is_exact = false;
        if (is_only_in_second && candidate.node != children[0])
            append_if_near(&united, candidate);
    }

    while (united.count > capacity)
        fc_halve_list(&united);
    memcpy(first.candidates, united.candidates, (size_t)united.count * sizeof(fc_candidate));
    return (fc_candidate_list){first.candidates, united.count, united.radius};
}
