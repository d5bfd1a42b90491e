// The index for many dimensions: brute force on low-precision copies, which give proven lower
// bounds. O(n^2 d) time, most of it at the speed of a matrix product.
//
// A sweep gives each query a list of its least bounds. Those candidates get their float64 cost,
// in order, until a bound exceeds the query's limit. If the list runs out first, the query gets
// a new list, and at last a sweep of its own.
//
// Lists outlive the points on them if costs are reducible: a union costs no less than the
// cheaper of its parts, so each bound holds for whichever point its own has merged into. A
// union can also inherit a list from its parts.
#include "base/threads.h"
#include "neighbors/filter/state.h"

enum { RUN = 16, PROBES = 24, SAMPLE_STRIDE = 32 };

double fc_filter_cost(const fc_filter_search *s, fc_index number, fc_index point) {
    const fc_neighbor_index *index = s->filter->index;
    const double square =
        fc_squared_distance(index, fc_query_centroid(s, number), fc_centroid_of(index, point));
    if (s->outside)
        return square;
    if (index->core)
        return fc_greater(fc_greater(index->core[number], index->core[point]), square);
    if (!index->offset)
        return square;
    const double least_variance = s->collector->is_reverse ? -INFINITY : 0;
    const double variances = fc_greater(index->variance[number], 0) +
                             fc_greater(index->variance[point], least_variance);
    return (square + variances) /
           (index->inverse_weight[number] + index->inverse_weight[point]);
}

static bool is_excluded(const fc_neighbor_index *index, const fc_query *query, fc_index point) {
    if (index->component && query->point != FC_NONE)
        return index->component[point] == index->component[query->point];
    return point == query->point;
}

static void prefetch_anchor(const fc_neighbor_index *index, fc_index point) {
    if (point == FC_END_OF_LIST)
        return;
    const char *anchor = fc_row_bytes(&index->anchors, fc_union_of(index, point));
    for (fc_index k = 0; k < index->space.d * fc_dtype_size(index->anchors.dtype); k += 64)
        __builtin_prefetch(anchor + k, 0, 2);
}

// Gives the first `used` places of a list to the costs that were measured for them, so that the
// next search measures fewer.
static void tighten_list(const fc_filter_state *f, double *list, int used,
                         const fc_best *measured, int count) {
    const int length = f->list_length;
    const double last = list[length - 1];
    memmove(list, list + used, (size_t)(length - used) * sizeof *list);
    for (int k = length - used; k < length; k++)
        list[k] = last == INFINITY ? INFINITY : fc_entry(last, FC_END_OF_LIST);
    for (int k = 0; k < count; k++)
        fc_filter()->insert(list, length, fc_entry(measured[k].value, measured[k].index),
                            INFINITY);
}

// Offers the listed candidates, and ends the query if no other point can be within its limit. A
// centroid's list is then tightened.
static bool settle_by_list(fc_filter_search *s, fc_query *query, fc_index number) {
    const fc_neighbor_index *index = s->filter->index;
    const int length = s->filter->list_length;
    double *list = fc_list_of(s, number);
    fc_best offered[FC_LONGEST_LIST];
    int count = 0;
    double least = INFINITY;
    for (int k = 0; k < length; k++) {
        const double bound = (1 - 0x1p-17) * fc_entry_cost(list[k]); // for float32's rounding
        if (bound > query->limit || list[k] == INFINITY) {
            if (index->merged_into)
                tighten_list(s->filter, list, k, offered, count);
            fc_end_query(query, fc_lesser(least, bound));
            return true;
        }
        if (fc_entry_number(list[k]) == FC_END_OF_LIST)
            break;
        const fc_index point = fc_union_of(index, fc_entry_number(list[k]));
        bool skips = is_excluded(index, query, point);
        for (int earlier = 0; index->merged_into && earlier < count; earlier++)
            skips |= offered[earlier].index == point;
        if (skips)
            continue;
        if (k + 1 < length && list[k + 1] < query->limit)
            prefetch_anchor(index, fc_entry_number(list[k + 1]));
        const fc_best candidate = {fc_filter_cost(s, number, point), point};
        offered[count++] = candidate;
        least = fc_lesser(candidate.value, least);
        fc_offer(index, query, candidate);
    }
    return false;
}

static bool has_list(const fc_filter_search *s, fc_index number) {
    if (s->outside)
        return s->lists != NULL;
    return s->filter->listed_in[number] == s->filter->generation && !s->collector->is_reverse;
}

// Marks the queries that have ended or are skipped, and notes the others' limits.
static void consult_run(void *context, fc_index task, int worker) {
    fc_filter_search *s = context;
    const fc_range places = fc_chunk(task, RUN, s->count);
    char *scratch = s->scratch + worker * fc_scratch_stride(s->collector);
    for (fc_best *open = s->queue + places.begin; open < s->queue + places.end; open++) {
        fc_query query;
        bool is_open =
            fc_begin_query(&query, s->collector, s->outside, open->index, worker, scratch);
        query.limit = fc_lesser(open->value, query.limit);
        if (is_open && has_list(s, open->index))
            is_open = !settle_by_list(s, &query, open->index);
        *open = (fc_best){query.limit, is_open ? open->index : FC_NONE};
    }
}

static void consult_lists(fc_filter_search *s) {
    const fc_filter_state *f = s->filter;
    const int workers = fc_filter_workers(f, (double)(s->count * (2 * f->format.d + 100)));
    fc_parallel(f->index->job, workers, fc_chunks(s->count, RUN), consult_run, s);
    fc_index kept = 0;
    for (fc_index k = 0; k < s->count; k++) {
        s->queue[kept] = s->queue[k];
        kept += s->queue[k].index != FC_NONE;
    }
    s->count = fc_failed(f->index->job) ? 0 : kept;
}

// The bound on the points that are not on a list, or infinity if there is no list.
static double list_radius(const fc_filter_search *s, fc_index number) {
    if (!has_list(s, number))
        return INFINITY;
    const double *entry = fc_list_of(s, number);
    const double *last = entry + s->filter->list_length - 1;
    while (entry < last && fc_entry_number(*entry) != FC_END_OF_LIST)
        entry++;
    return *entry;
}

// A sweep for one query waits on memory, and could serve several as fast. So it also lists the
// newest unions, which will ask soon. They go behind the queue, where they get lists
// but no answers. Returns the length with them.
static fc_index add_unswept(fc_filter_search *s) {
    fc_filter_state *f = s->filter;
    fc_index count = s->count;
    while (s->count == 1 && count < FC_FILTER_ROWS && f->n_unswept > 0) {
        const fc_index point = f->unswept[--f->n_unswept];
        if (f->index->merged_into[point] == point && f->awaits_sweep[point] &&
            point != s->queue[0].index) {
            f->awaits_sweep[point] = false; // in case it is on the stack twice
            s->queue[count++] = (fc_best){list_radius(s, point), point};
        }
    }
    return count;
}

static void make_lists(fc_filter_search *s) {
    fc_filter_state *f = s->filter;
    fc_refresh_panels(f, s->count);
    if (s->outside) {
        s->lists = FC_NEW(f->index->job, double, (s->outside->n * f->list_length));
        fc_list_queue(s, s->count);
    } else if (2 * s->count > f->columns) {
        fc_list_all_pairs(s);
    } else {
        fc_list_queue(s, add_unswept(s));
    }
}

static fc_index search(fc_filter_search *s);

// Between tight groups, bounds cannot tell a group's points apart, so a new list proves
// nothing. This ends a sample of the queries, and returns whether their new lists were of use.
// It also gives most large components a limit, which makes the other queries' own sweeps quick.
static bool relisting_pays(fc_filter_search *s) {
    const fc_neighbor_index *index = s->filter->index;
    const fc_index count = s->count / SAMPLE_STRIDE;
    if (!index->component || count < 8 || !has_list(s, s->queue[0].index))
        return true;
    fc_filter_search sample = {s->filter, s->collector, .lists = s->lists, .count = count,
                               .queue = FC_NEW(index->job, fc_best, count + FC_FILTER_ROWS)};
    if (!sample.queue)
        return false;
    fc_index kept = 0;
    for (fc_index k = 0; k < s->count; k++) {
        if (k % SAMPLE_STRIDE == SAMPLE_STRIDE - 1)
            sample.queue[k / SAMPLE_STRIDE] = s->queue[k];
        else
            s->queue[kept++] = s->queue[k];
    }
    s->count = kept;
    const fc_index unproven = search(&sample);
    consult_lists(s);
    return 2 * unproven <= count;
}

// Runs the queries in the queue, and returns how many needed a sweep of their own.
static fc_index search(fc_filter_search *s) {
    fc_filter_state *f = s->filter;
    const fc_index expected = s->collector->expected;
    s->scratch =
        FC_NEW(f->index->job, char, (f->index->workers * fc_scratch_stride(s->collector)));
    consult_lists(s);
    const bool suits_lists = expected > 0 && expected + 1 < f->list_length;
    if (suits_lists && relisting_pays(s) && s->count > 0) {
        make_lists(s);
        consult_lists(s);
    }
    if (s->count > 0) {
        fc_refresh_panels(f, s->count);
        fc_sweep_exactly(s);
    }
    return s->count;
}

static void search_all(fc_neighbor_index *index, const fc_collector *collector,
                       const fc_rows *outside) {
    fc_filter_state *f = index->state;
    const fc_index count = outside ? outside->n : f->columns;
    const void *mark = fc_mark(index->job);
    fc_filter_search s = {f, collector, outside, .lists = outside ? NULL : f->lists,
                          .queue = FC_NEW(index->job, fc_best, count + FC_FILTER_ROWS)};
    if (fc_failed(index->job))
        return;
    for (fc_index k = 0; k < count; k++) {
        s.queue[s.count] = (fc_best){INFINITY, outside ? k : f->point[k]};
        s.count += outside || fc_union_of(index, f->point[k]) == f->point[k];
    }
    search(&s);
    fc_release(index->job, mark);
}

static void search_one(fc_neighbor_index *index, const fc_collector *collector,
                       fc_index point) {
    fc_filter_state *f = index->state;
    fc_best queue[FC_FILTER_ROWS] = {{INFINITY, point}};
    fc_filter_search s = {f, collector, .lists = f->lists, .queue = queue, .count = 1};
    const void *mark = fc_mark(index->job);
    search(&s);
    fc_release(index->job, mark);
    fc_proceed(index->job, 0);
}

static void read_terms(fc_neighbor_index *index) {
    fc_filter_state *f = index->state;
    fc_read_filter_terms(f);
    if (index->offset) // new centroids void the lists, but components only ever raise costs
        f->generation++;
}

static void read_changes(fc_neighbor_index *index, const fc_change *changes, fc_index count) {
    fc_filter_state *f = index->state;
    fc_update_copies(f, changes, count);
    f->generation += !index->is_reducible;
    for (fc_index k = 0; k < count && index->is_reducible; k++) {
        const fc_change merge = changes[k];
        if (merge.gone == FC_NONE)
            continue;
        // Many unions share one sweep, whose lists are better than inherited ones.
        if (count == 1 && f->listed_in[merge.kept] == f->generation &&
            f->listed_in[merge.gone] == f->generation)
            fc_inherit_list(f, merge);
        else
            f->listed_in[merge.kept] = FC_NONE;
        f->awaits_sweep[merge.kept] = true;
        f->unswept[f->n_unswept++] = merge.kept;
    }
}

// Longer lists cost more to keep, and save sweeps, which are dearer with more features. Looser
// bounds need longer lists to prove as much.
static int list_length(fc_precision precision, fc_index d, fc_index expected) {
    const fc_index wanted =
        precision == FC_BYTE_COPY ? 28 + 12 * expected : (d < 256 ? 6 : 14) + expected * 3 / 2;
    return (int)fc_min(fc_round_up(wanted, 8), FC_LONGEST_LIST);
}

void fc_build_filter(fc_neighbor_index *index, fc_precision precision, fc_index expected) {
    static const fc_index_methods methods = {search_all, search_one, read_terms, read_changes};
    fc_job *job = index->job;
    const fc_index n = index->count;
    const fc_index d = index->space.d;
    const int length = list_length(precision, d, expected);
    fc_filter_state *f = FC_NEW(job, fc_filter_state, 1);
    if (fc_failed(job))
        return;
    *f = (fc_filter_state){
        .index = index,
        .format = {.precision = precision, .d = d, .origin = FC_ZEROS(job, double, d)},
        .copy_size = fc_copy_size(precision, d),
        .panel_size = fc_panel_size(precision, d, fc_rounding()->lanes),
        // 64 times the error of a float32 bound, and in very wide rows at most 1/64.
        .resolution = (float)fc_lesser(64 * fc_relative_error(d, 8, d), 1.0 / 64),
        .rows = FC_NEW(job, double, (index->workers * fc_round_up(d, 8))),
        .list_length = length,
        .lists = FC_NEW(job, double, (n * length)),
        .generation = 1,
        .listed_in = FC_ZEROS(job, fc_index, n),
        .place_in_joint_list = FC_ZEROS(job, uint8_t, n),
        .awaits_sweep = FC_ZEROS(job, bool, n),
        .unswept = FC_NEW(job, fc_index, n),
    };
    index->methods = &methods;
    index->state = f;
    fc_choose_origins(f);
    fc_make_copies(f);
}

// The probe's collector keeps the expected number of least costs in its scratch.
static bool begin_probe(fc_query *query) {
    double *least = query->scratch;
    for (fc_index k = 0; k < query->collector->expected; k++)
        least[k] = INFINITY;
    return true;
}

static void visit_in_probe(fc_query *query, fc_best candidate) {
    _Atomic fc_index *visits = query->collector->context;
    atomic_fetch_add_explicit(visits, 1, memory_order_relaxed);
    double *least = query->scratch;
    fc_index k = query->collector->expected - 1;
    for (; k > 0 && candidate.value < least[k - 1]; k--)
        least[k] = least[k - 1];
    least[k] = candidate.value;
    query->limit = least[query->collector->expected - 1] * FC_SHOW_TIES;
}

fc_filter_probe fc_probe_filter(fc_neighbor_index *index, fc_index expected) {
    fc_filter_state *f = index->state;
    expected = fc_clamp(expected, 1, f->list_length / 2);
    _Atomic fc_index visits = 0;
    const fc_collector collector = {.context = (void *)&visits,
                                    .begin = begin_probe,
                                    .visit = visit_in_probe,
                                    .expected = expected,
                                    .scratch_bytes = expected * (fc_index)sizeof(double)};
    const fc_index count = fc_min(PROBES, index->count);
    fc_best queue[FC_FILTER_ROWS];
    fc_filter_search s = {f, &collector, .lists = f->lists, .queue = queue, .is_probe = true};
    const void *mark = fc_mark(index->job);
    fc_index done = 0;
    fc_index unproven = 0;
    // A tile of searches at a time, since one that evaluates most points settles the matter.
    while (done < count && s.evaluations < 4 * index->count) {
        for (s.count = 0; s.count < FC_FILTER_ROWS && done < count; s.count++, done++)
            queue[s.count] = (fc_best){INFINITY, done * index->count / count};
        unproven += search(&s);
    }
    fc_release(index->job, mark);
    return (fc_filter_probe){(double)unproven / (double)done,
                             (double)s.evaluations / (double)done,
                             (double)visits / (double)done};
}
