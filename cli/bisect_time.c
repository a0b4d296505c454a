#include "cli/bisect_time.h"

#include <unistd.h>

#include "cli/comparison.h"
#include "cli/job.h"
#include "cli/print.h"
#include "tools/bisect/cost.h"
#include "tools/lab/facts.h"

static void print_omission(FILE *out, const plait_omission *omission) {
    const plait_interval *slowing = &omission->slowing;
    fprintf(out, "%-9s %-16s ", plait_role_name(omission->left_out.role),
            printable(omission->left_out.name).text);
    if (omission->refusal)
        fprintf(out, "cannot be left out: %s\n", printable(omission->refusal).text);
    else
        fprintf(out, "%.3f (%.3f to %.3f)\n", slowing->ratio, slowing->low, slowing->high);
}

static void show_progress(const plait_omission *omission) {
    fputs("  ", stderr);
    print_omission(stderr, omission);
}

static const plait_omission *culprit_of(const plait_cost_search *search) {
    return search->omissions.count > 0 && search->omissions.at->is_blamed ? search->omissions.at
                                                                          : NULL;
}

static void print_costs(const plait_cost_search *search) {
    for (int32_t i = 0; i < search->omissions.count && search->omissions.at[i].is_blamed; i++) {
        const plait_omission *culprit = &search->omissions.at[i];
        printf("The %s %s makes the model take %.1f%% longer.\n",
               plait_role_name(culprit->left_out.role), printable(culprit->left_out.name).text,
               100 * (culprit->slowing.ratio - 1));
    }
    if (!culprit_of(search))
        puts("Nothing to blame: no pass or provider surely costs 2% or more.");
    printf("\n%-26s time with it, over time without\n", "");
    for (int32_t i = 0; i < search->omissions.count; i++)
        print_omission(stdout, &search->omissions.at[i]);
}

static json_t *omission_json(const plait_omission *omission) {
    const plait_suspect *who = &omission->left_out;
    return plait_json_merge(json_pack("{so ss si sb}", "pass", plait_json_text(who->name), "role",
                                      plait_role_name(who->role), "position", who->index + 1,
                                      "blamed", omission->is_blamed),
                            omission->refusal
                                ? json_pack("{so}", "error", plait_json_text(omission->refusal))
                                : plait_interval_json(omission->slowing));
}

static json_t *costs_json(const plait_cost_search *search) {
    json_t *all = json_array();
    for (int32_t i = 0; i < search->omissions.count; i++)
        all = plait_json_append(all, omission_json(&search->omissions.at[i]));
    return plait_json_merge(culprit_of(search) ? omission_json(culprit_of(search))
                                               : json_pack("{sn}", "pass"),
                            json_pack("{so}", "omissions", all));
}

plait_status bisect_time(const arguments *args) {
    plait_cost_search search = {args->arena,       workload_from(args),
                                config_from(args), args->seconds,
                                args->tolerance,   isatty(STDERR_FILENO) ? show_progress : NULL};
    PLAIT_TRY(plait_find_cost(&search));
    if (args->json)
        return print_json(costs_json(&search));
    print_costs(&search);
    return PLAIT_OK;
}
