// A union's first candidate list, made from those of its parts without a sweep.
//
// Under Ward's and average linkage, a union of reciprocal nearest neighbours costs any other
// point at least the mean of what its parts did, weighted by their sizes. So the same mean of
// their bounds is a bound.
#include "neighbors/filter/state.h"

typedef struct {
    fc_index point;
    double bound[2]; // on its cost to each part, or infinity if that part does not list it
} candidate;

typedef struct {
    int count;
    candidate candidates[2 * FC_LONGEST_LIST];
} joint_list;

static candidate *find_or_add(fc_filter_state *f, joint_list *joint, fc_index point) {
    const int place = f->place_in_joint_list[point]; // which may be left from another list
    if (place < joint->count && joint->candidates[place].point == point)
        return &joint->candidates[place];
    f->place_in_joint_list[point] = (uint8_t)joint->count;
    joint->candidates[joint->count] = (candidate){point, {INFINITY, INFINITY}};
    return &joint->candidates[joint->count++];
}

// Returns the part's bound for the points that it does not list.
static double add_part(fc_filter_state *f, joint_list *joint, const double *list, int part) {
    for (int k = 0; k < f->list_length; k++) {
        if (list[k] == INFINITY)
            return INFINITY;
        const double bound = fc_entry_cost(list[k]);
        if (fc_entry_number(list[k]) == FC_END_OF_LIST)
            return bound;
        candidate *c = find_or_add(f, joint, fc_union_of(f->index, fc_entry_number(list[k])));
        c->bound[part] = fc_lesser(bound, c->bound[part]);
    }
    return fc_entry_cost(list[f->list_length - 1]);
}

void fc_inherit_list(fc_filter_state *f, fc_change merge) {
    const int length = f->list_length;
    double *list = f->lists + merge.kept * length;
    joint_list joint;
    joint.count = 0;
    const double kept_rest = add_part(f, &joint, list, 0);
    const double gone_rest = add_part(f, &joint, f->lists + merge.gone * length, 1);
    // A little less than 1 in all, since parts that nearly tie may merge in either order.
    const double kept_share = (1 - 0x1p-24) * (1 - merge.share);
    const double gone_share = (1 - 0x1p-24) * merge.share;

    const double rest = kept_share * kept_rest + gone_share * gone_rest;
    list[0] = fc_entry(rest, FC_END_OF_LIST);
    for (int k = 1; k < length; k++)
        list[k] = INFINITY;
    for (const candidate *c = joint.candidates; c < joint.candidates + joint.count; c++) {
        const double bound = kept_share * fc_lesser(c->bound[0], kept_rest) +
                             gone_share * fc_lesser(c->bound[1], gone_rest);
        if (c->point != merge.kept)
            fc_filter()->insert(list, length, fc_entry(bound, c->point), INFINITY);
    }
}
