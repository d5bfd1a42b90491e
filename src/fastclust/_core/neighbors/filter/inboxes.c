// Entries and limits are rounded by about 2^-20, and a list is read with 2^-17 to spare. Within
// that, a limit sits 2^-19 under a full list's last entry, so that its ties do not pass; and a
// list needs no end mark if its limit is within 2^-18 of that entry.
#include "neighbors/filter/inboxes.h"

// A search for many neighbours needs only the bounds below the cost of its last one, and the
// int8 filter's lists are far longer than that.
FC_INLINE bool has_spare_entries(const fc_filter_search *s) {
    return s->collector->expected > 1 && s->filter->format.precision == FC_BYTE_COPY;
}

// The columns of an origin come in random order, so those seen so far are a sample of them. Of
// the entries that a list wants in the end, a binomial number are in the sample. This rank is
// two standard deviations above that, so they seldom reach it. If they do, the list just proves
// less.
static int rank_of_limit(const fc_filter_search *s, double share) {
    const fc_filter_state *f = s->filter;
    const int last =
        has_spare_entries(s) ? (int)s->collector->expected + 1 : f->list_length - 1;
    if (share >= 1)
        return last;
    const double mean = last * share;
    return (int)fc_lesser(mean + 2 * sqrt(mean * (1 - share)) + 1, last);
}

// Rounding errors mostly cancel, so a cost exceeds its bound by about what that allows for
// them.
FC_INLINE double likely_excess(const fc_filter_state *f, const fc_copy *x, double entry) {
    const fc_copy *y = fc_copy_of(f, fc_entry_number(entry));
    const double allowance = x->error * y->norm + x->norm * y->error;
    return 1.25 * allowance * f->inverse_unit;
}

static void insert_bundle(const fc_filter_state *f, double *list, const fc_bundle *bundle,
                          float limit) {
    const double cost = (1 + 0x1p-10) * limit * f->inverse_unit;
    fc_filter()->insert_bundle(list, f->list_length, bundle->entries, cost);
}

void fc_close_list(const fc_filter_state *f, double *list, fc_inboxes inboxes, fc_index k) {
    const float limit = inboxes.limit[k];
    fc_bundle *bundle = &inboxes.bundle[k];
    for (int place = inboxes.count[k]; place < FC_BUNDLE; place++)
        bundle->entries[place] = INFINITY;
    insert_bundle(f, list, bundle, limit);
    const double cost = limit * f->inverse_unit;
    if (cost < (1 - 0x1p-18) * list[f->list_length - 1])
        fc_filter()->insert(list, f->list_length, fc_entry(cost, FC_END_OF_LIST), INFINITY);
}

static void lower_limit(const fc_filter_search *s, const fc_delivery *to, int rank) {
    const fc_filter_state *f = s->filter;
    double last = to->list[f->list_length - 1];
    const double wanted = to->list[rank];
    if (wanted < INFINITY) {
        const double excess = has_spare_entries(s) ? likely_excess(f, to->copy, wanted) : 0;
        last = fc_lesser((1 + 0x1p-16) * wanted + excess, last);
    }
    if (last == INFINITY)
        return;
    const float limit = fc_float_limit(f, (1 - 0x1p-19) * fc_entry_cost(last));
    *to->limit = (float)fc_lesser(limit, *to->limit);
}

void fc_deliver(const fc_filter_search *s, fc_deliveries *deliveries, double share) {
    const int rank = rank_of_limit(s, share);
    for (int k = 0; k < deliveries->count; k++) {
        const fc_delivery *delivery = &deliveries->items[k];
        insert_bundle(s->filter, delivery->list, &delivery->bundle, *delivery->limit);
        lower_limit(s, delivery, rank);
    }
    deliveries->count = 0;
}
