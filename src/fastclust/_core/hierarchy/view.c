// Reading a table: assembling one cluster's distances, and keeping the last few up to date.
#include "hierarchy/table.h"

#include "base/threads.h"

enum { AHEAD = 96, MAX_CATCH_UP = 24, SPACING = 64 / sizeof(fc_best) };

typedef struct {
    const fc_table *table;
    fc_view *view;
} filling;

static void read_leaves(const fc_table *t, fc_share *share, const fc_view *view) {
    fc_index skip =
        fc_block_find(&share->leaves, t->points[t->slots[view->from]]) / FC_PANEL * FC_PANEL;
    const fc_block leaves = fc_block_tail(&share->leaves, skip);
    const uint32_t *columns = share->leaf_columns + skip;
    double *values = share->values, *out = view->values;
    fc_block_row(&leaves, t->points[view->slot], values);

    bool negative = t->options.squared && t->has_negatives;
    if (!t->surveyed) {
        fc_extent extent = fc_reductions()->extent(values, leaves.count);
        negative = t->options.squared && extent.low < 0;
        share->suspect = negative || !extent.finite;
    }
    for (fc_index c = 0; negative && c < leaves.count; c++)
        values[c] = fc_greater(values[c], 0);
    const double *w = t->options.ward_start ? t->options.weights : NULL;
    for (fc_index c = 0; w && c < leaves.count; c++)
        values[c] *= fc_ward_factor(w[view->slot], w[t->slots[columns[c]]]);
#pragma GCC unroll 4
    for (fc_index c = 0; c < leaves.count; c++)
        out[columns[c]] = values[c];
}

static void prefetch_own_row(const fc_table *t, fc_cluster own, fc_range stripe) {
    const uint32_t *then = t->columns[own.epoch];
    if (stripe.begin < stripe.end)
        for (fc_index c = then[t->slots[stripe.begin]]; c <= then[t->slots[stripe.end - 1]];
             c += 8)
            __builtin_prefetch(own.row + c, 0, 2);
}

void fc_read_own_row(const fc_table *t, fc_cluster own, fc_range stripe, double *out) {
    const uint32_t *then = t->columns[own.epoch], *slots = t->slots;
    if (own.epoch == t->epoch) {
        memcpy(out + stripe.begin, own.row + stripe.begin,
               (size_t)fc_length(stripe) * sizeof *out);
        return;
    }
#pragma GCC unroll 4
    for (fc_index c = stripe.begin; c < stripe.end; c++)
        out[c] = own.row[then[slots[c]]];
}

static void read_younger_rows(const fc_table *t, const fc_share *share, const fc_view *view) {
    const fc_index begin = fc_unions_until(share, t->clusters[view->slot].born);
    const fc_listing *unions = share->unions;
    const double **places = share->places;
    uint32_t *columns = share->targets;
    const fc_index from = view->from, end = share->n_unions;
    fc_index count = 0;
    for (fc_index u = begin; u < end;) {
        const uint32_t epoch = unions[u].epoch, then = t->columns[epoch][view->slot];
        for (; u < end && unions[u].epoch == epoch; u++) {
            places[count] = unions[u].row + then, columns[count] = unions[u].column;
            count += unions[u].column >= from;
        }
    }
    double *out = view->values;
    for (fc_index k = 0; k < fc_min(AHEAD, count); k++)
        __builtin_prefetch(places[k], 0, 2);
    fc_index k = 0;
    for (; k + AHEAD < count; k++) {
        __builtin_prefetch(places[k + AHEAD], 0, 2);
        out[columns[k]] = *places[k];
    }
    for (; k < count; k++)
        out[columns[k]] = *places[k];
}

static fc_range stripe_of(const fc_table *t, const fc_view *view, fc_index s) {
    fc_range stripe = fc_chunk(s, FC_STRIPE, t->width);
    return (fc_range){fc_clamp(view->from, stripe.begin, stripe.end), stripe.end};
}

static fc_best least_in(const fc_table *t, const double *values, fc_range columns) {
    fc_best least = fc_reductions()->least_live(values + columns.begin,
                                                t->sizes + columns.begin, fc_length(columns));
    return least.index == FC_NONE ? least : (fc_best){least.value, columns.begin + least.index};
}

static void search_stripe(const fc_table *t, fc_view *view, fc_index s) {
    view->least[s * SPACING] = least_in(t, view->values, stripe_of(t, view, s));
}

static void fill_share(void *context, fc_index task, int worker) {
    (void)worker;
    const fc_table *t = ((filling *)context)->table;
    fc_view *view = ((filling *)context)->view;
    const fc_cluster own = t->clusters[view->slot];
    const fc_index stripes = fc_chunks(t->width, FC_STRIPE), self = fc_column(t, view->slot);
    if (!own.row)
        read_leaves(t, &t->shares[task], view);
    for (fc_index s = task; own.row && s < stripes; s += t->n_shares) {
        prefetch_own_row(t, own, stripe_of(t, view, s + t->n_shares));
        fc_read_own_row(t, own, stripe_of(t, view, s), view->values);
    }
    read_younger_rows(t, &t->shares[task], view);
    for (fc_index s = task; s < stripes; s += t->n_shares) {
        if (s == self / FC_STRIPE)
            view->values[self] = INFINITY;
        search_stripe(t, view, s);
    }
}

static void fill(fc_table *t, fc_view *view) {
    if (!view->values) {
        view->values = FC_NEW(t->job, double, t->width);
        view->least = FC_NEW(t->job, fc_best, SPACING * fc_chunks(t->width, FC_STRIPE));
    }
    fc_parallel(t->job, t->n_shares, t->n_shares, fill_share, &(filling){t, view});
    for (int s = 0; s < t->n_shares && !t->surveyed; s++)
        if (t->shares[s].suspect)
            fc_table_survey(t, NULL);
}

// A stripe is searched again only if its nearest cluster has changed.
static void revise(const fc_table *t, fc_view *view, fc_index slot, double value) {
    fc_index column = fc_column(t, slot), s = column / FC_STRIPE;
    if (column < view->from)
        return;
    view->values[column] = value;
    if (view->least[s * SPACING].index == column)
        search_stripe(t, view, s);
    else
        view->least[s * SPACING] =
            fc_better((fc_best){value, column}, view->least[s * SPACING]);
}

static void catch_up(const fc_table *t, fc_view *view) {
    for (fc_index k = view->seen; k < t->n_merges; k++) {
        fc_edge merge = t->merges[k];
        if (t->clusters[merge.b].born == k + 1)
            revise(t, view, merge.b, fc_between(t, merge.b, view->slot));
        revise(t, view, merge.a, INFINITY);
    }
}

const fc_view *fc_table_view(fc_table *t, fc_index slot, fc_index from) {
    fc_view *view = t->views;
    for (fc_view *other = view + 1; other < t->views + FC_VIEWS && view->slot != slot; other++)
        if (other->slot == slot || other->used < view->used)
            view = other;
    if (view->slot == slot && view->from <= from && t->n_merges - view->seen <= MAX_CATCH_UP) {
        catch_up(t, view);
    } else {
        view->slot = slot, view->from = from;
        fill(t, view);
    }
    view->seen = t->n_merges, view->used = ++t->clock;
    return fc_failed(t->job) ? NULL : view;
}

const double *fc_table_row(fc_table *t, fc_index slot) {
    if (t->square)
        return fc_square_row(t, slot);
    const fc_view *view = fc_table_view(t, slot, 0);
    return view ? view->values : NULL;
}

fc_best fc_table_nearest(fc_table *t, fc_index slot, bool higher_only, fc_index favourite) {
    fc_index from = higher_only ? fc_column(t, slot) + 1 : 0;
    fc_best nearest = FC_NO_BEST;
    const double *values;
    if (t->square) {
        values = fc_square_row(t, slot);
        nearest = least_in(t, values, (fc_range){from, t->width});
    } else {
        const fc_view *view = fc_table_view(t, slot, from);
        if (!view)
            return nearest;
        values = view->values;
        fc_index s = from / FC_STRIPE;
        if (from > view->from) { // only part of this stripe counts
            fc_range rest = {from, fc_chunk(s++, FC_STRIPE, t->width).end};
            nearest = least_in(t, values, rest);
        }
        for (; s * FC_STRIPE < t->width; s++)
            if (view->least[s * SPACING].value < nearest.value)
                nearest = view->least[s * SPACING];
    }
    if (nearest.index == FC_NONE) // every distance has overflowed
        fc_fail(t->job, FC_NOT_FINITE);
    else if (favourite != FC_NONE && values[fc_column(t, favourite)] == nearest.value)
        nearest.index = favourite;
    else
        nearest.index = t->slots[nearest.index];
    return nearest;
}
