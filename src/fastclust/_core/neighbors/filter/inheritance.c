// A union's first candidate list, made from those of its parts without a sweep.
//
// Under Ward's and average linkage, a union's cost to any other point is at least the mean of
// its parts' costs, weighted by their sizes. So the same mean of their bounds is a bound.
#include "neighbors/filter/state.h"

typedef struct {
    int count;
    fc_best entries[FC_LONGEST_LIST]; // bounds and live points, each point once
    double radius;                    // the bound for all the others
} live_list;

static fc_best *find(live_list *list, fc_index point) {
    for (fc_best *entry = list->entries; entry < list->entries + list->count; entry++)
        if (entry->index == point)
            return entry;
    return NULL;
}

static void read_list(const fc_filter_state *f, fc_index part, fc_index whole, live_list *out) {
    const double *list = f->lists + part * f->list_length;
    out->count = 0;
    for (int k = 0; k < f->list_length; k++) {
        out->radius = list[k] == INFINITY ? INFINITY : fc_entry_cost(list[k]);
        if (list[k] == INFINITY || fc_entry_number(list[k]) == FC_END_OF_LIST)
            return;
        const fc_index point = fc_union_of(f->index, fc_entry_number(list[k]));
        if (point != whole && !find(out, point))
            out->entries[out->count++] = (fc_best){out->radius, point};
    }
}

void fc_inherit_list(fc_filter_state *f, fc_change merge) {
    live_list kept;
    live_list gone;
    read_list(f, merge.kept, merge.kept, &kept);
    read_list(f, merge.gone, merge.kept, &gone);
    // A little less than 1 in all, since parts that nearly tie may merge in either order.
    const double kept_share = (1 - 0x1p-24) * (1 - merge.share);
    const double gone_share = (1 - 0x1p-24) * merge.share;

    double *list = f->lists + merge.kept * f->list_length;
    const double radius = kept_share * kept.radius + gone_share * gone.radius;
    list[0] = fc_entry(radius, FC_END_OF_LIST);
    for (int k = 1; k < f->list_length; k++)
        list[k] = INFINITY;
    for (const fc_best *entry = kept.entries; entry < kept.entries + kept.count; entry++) {
        const fc_best *other = find(&gone, entry->index);
        const double bound =
            kept_share * entry->value + gone_share * (other ? other->value : gone.radius);
        fc_filter()->insert(list, f->list_length, fc_entry(bound, entry->index), INFINITY);
    }
    for (const fc_best *entry = gone.entries; entry < gone.entries + gone.count; entry++) {
        const double bound = kept_share * kept.radius + gone_share * entry->value;
        if (!find(&kept, entry->index))
            fc_filter()->insert(list, f->list_length, fc_entry(bound, entry->index), INFINITY);
    }
}
