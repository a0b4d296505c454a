/* Reading and checking pipelines, and running their passes. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/host/probe.h"

static const char GRAPH[] = "graph (x: f32[2]) { a = Neg(x) @first  b = Identity(a) @second"
                            "  y = Exp(b) @third  return y }";

static plait_model *load_with(const char *ini) {
    char path[] = "/tmp/plait-XXXXXX.ini";
    int file = mkstemps(path, 4);
    assert_int_equal(write(file, ini, strlen(ini)), strlen(ini));
    close(file);
    plait_config *config = config_with(with_probe(""));
    config->pipeline = path;
    plait_model *model = plait_model_parse(GRAPH, config);
    unlink(path);
    return model;
}

static void a_file_as_people_save_it_reads_like_a_clean_one(void **state) {
    const char *many = "";
    for (int i = 0; i < 60; i++)
        many = formatted("%sinfer ", many);
    const char *const files[] = {
        "[pipeline]\npasses = infer simplify\nkernels = ops\n",
        "\xEF\xBB\xBF[pipeline]\r\npasses = infer simplify\r\nkernels = ops",
        "  [ pipeline ] # all\n  passes = infer, simplify, ; two\n\tkernels: ops # plain\n",
        "[pipeline]\npasses =\n    infer   ; first\n\n    simplify\nkernels = ops\n",
        "[pipeline]\npasses\u00a0= infer\u00a0simplify\nkernels = \"ops\"\n",
        "[pipeline]\npasses = \"infer\", 'simplify',# two\nkernels = 'ops'\n",
        "[probe]\nflag = YES\n[memory]\n[pipeline]\npasses=probe.x simplify\nkernels=ops\n",
        formatted("[pipeline]\npasses = %s simplify\nkernels = ops\n", many),
    };
    for (int32_t i = 0; i < PLAIT_COUNT(files); i++)
        expect_steps(kept(load_with(files[i])), NULL, "ops(Neg) ops(Exp)");
}

static void a_faulty_line_is_named_with_a_suggestion(void **state) {
    static const char *const cases[][2] = {
        {"passes = simplfy", ".ini:3: there is no plugin 'simplfy'; did you mean 'simplify'?"},
        {"pases = infer", ".ini:3: [pipeline] has no key 'pases'; did you mean 'passes'?"},
        {"\n[memroy]", ".ini:4: the section [memroy] belongs to no plugin; did you mean 'memory'?"},
        {"passes = probe\n[probe.x]\nlevle = 2", ".ini:5: probe has no option 'levle'; did you"},
        {"passes = probe\n[probe]\nlevel = 10",
         ".ini:5: level is '10', but must be a whole number"},
        {"passes = probe.x\n[probe.x]\naction = pn", ".ini:5: 'pn' is not a value of action; did"},
        {"passes = probe\n[probe]\nflag = maybe", "there are: true, false"},
        {"passes = ops", "ops is not a pass; it belongs in 'kernels'"},
        {"passes = ../probe", "there is no plugin"},
        {"kernels = ops", ".ini:3: 'kernels' is already set"},
        {"[probe] level = 2", ".ini:3: only a comment may follow a section's name"},
        {"passes infer", ".ini:3: expected [SECTION] or KEY = VALUE"},
        {"passes = partition", ".ini:3: partition needs 'shapes'; put infer before it"},
        {"passes = infer probe partition", "which probe spoils; put infer between them"},
        {"passes = memory infer", ".ini:3: memory needs the finished graph"},
    };
    for (int32_t i = 0; i < PLAIT_COUNT(cases); i++) {
        assert_null(load_with(formatted("[pipeline]\nkernels = ops\n%s\n", cases[i][0])));
        expect_error(cases[i][1]);
    }
    assert_null(load_with("passes = infer\n"));
    expect_error(".ini:1: 'passes' stands before any section");
    assert_null(load_with(""));
    expect_error("nothing provides kernels");
}

static void a_faulty_setting_or_name_is_quoted(void **state) {
    expect_refusal("in_place=1", GRAPH, NULL, "setting 'in_place=1': expected SECTION.KEY=VALUE");
    expect_refusal("default; memory.in_place=2", GRAPH, NULL, "setting 'memory.in_place=2': '2'");
    assert_null(
        plait_model_parse(GRAPH, &(plait_config){sizeof(plait_config), .pipeline = "refrence"}));
    expect_error("did you mean 'reference'?");
}

static void a_pass_that_breaks_the_graph_is_named(void **state) {
    expect_refusal(with_probe("pipeline.passes=probe.x; probe.x.action=cycle"), GRAPH, NULL,
                   "pass probe.x left an unsound graph: the graph has a cycle");
    expect_refusal(with_probe("pipeline.passes=probe; probe.action=remove"), GRAPH, NULL,
                   "pass probe: Neg node 'first' is removed while in use");
}

static bool record_and_decline(void *user, const plait_event *event) {
    if (event->kind > PLAIT_EVENT_REWRITE)
        return true;
    plait_text_add(user, "%s;", event->kind == PLAIT_EVENT_REWRITE ? "rewrite" : event->name);
    return false;
}

static plait_model *listened_to(const char *settings, const char *graph, plait_text *heard) {
    plait_config *config = config_with(settings);
    config->on_event = record_and_decline;
    config->user = heard;
    return kept(plait_model_parse(graph, config));
}

static void a_listener_hears_passes_and_can_decline_rewrites(void **state) {
    plait_text heard = {""};
    expect_steps(listened_to("pipeline.passes=infer simplify", GRAPH, &heard), NULL,
                 "ops(Neg) ops(Identity) ops(Exp)");
    assert_non_null(strstr(heard.text, "infer;rewrite;"));
    assert_non_null(strstr(heard.text, "rewrite;simplify;"));
}

static void a_group_that_cannot_be_compiled_runs_unfused(void **state) {
    plait_text heard = {""};
    plait_model *model =
        listened_to(with_probe("pipeline.load=probe"),
                    "graph (x: f32[2]) { y = group<provider=\"probe\", body=graph (p, q) {"
                    "  a = Mul(p, q)  b = Sub(a, f32[] {1})  return b }>(x, f32[] {2})  return y }",
                    &heard);
    expect_steps(model, NULL, "ops(Mul) ops(Sub)");
    expect_close(run(model, INPUTS("f32[2] {1, 2}"))[0], tensor("f32[2] {1, 3}"), 0);
    assert_non_null(strstr(heard.text, "runs unfused: the probe compiles no group"));
}

static bool allow_only_infer(void *user, const plait_event *event) {
    return event->kind != PLAIT_EVENT_PASS_BEGINS || strcmp(event->name, "infer") == 0;
}

static void a_run_can_stop_after_a_pass_and_show_any_value(void **state) {
    plait_config *config = config_with("default");
    config->on_event = allow_only_infer;
    config->expose = (const char *[]){"a", NULL};
    plait_model *model = kept(plait_model_parse(GRAPH, config));
    expect_steps(model, NULL, "ops(Neg) ops(Exp)");
    expect_close(run(model, INPUTS("f32[2] {1, 2}"))[1], tensor("f32[2] {-1, -2}"), 0);
}

static void a_step_knows_the_nodes_that_it_stands_for(void **state) {
    const plait_report *ran = report(parsed("default", GRAPH), NULL);
    assert_int_equal(ran->n_steps, 1);
    const char *const *sources = ran->steps[0]->sources;
    assert_string_equal(formatted("%s %s %s", sources[0], sources[1], sources[2]),
                        "first second third");
}

static void a_plugin_that_cannot_start_late_is_refused_each_time(void **state) {
    const char *causes[][2] = {{"probe.level=10", "level is '10'"},
                               {"probe.level=1", "probe brings a device"}};
    for (int i = 0; i < PLAIT_COUNT(causes); i++) {
        plait_model *model = parsed(with_probe(causes[i][0]), GRAPH);
        for (int attempt = 0; attempt < 2; attempt++) {
            assert_null(plait_model_extension(model, "probe", PROBE_COUNTS, &(void *){NULL}));
            expect_error(causes[i][1]);
        }
        expect_same_answers(model, parsed("", GRAPH), NULL, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_file_as_people_save_it_reads_like_a_clean_one),
        TEST(a_faulty_line_is_named_with_a_suggestion),
        TEST(a_faulty_setting_or_name_is_quoted),
        TEST(a_pass_that_breaks_the_graph_is_named),
        TEST(a_listener_hears_passes_and_can_decline_rewrites),
        TEST(a_group_that_cannot_be_compiled_runs_unfused),
        TEST(a_run_can_stop_after_a_pass_and_show_any_value),
        TEST(a_step_knows_the_nodes_that_it_stands_for),
        TEST(a_plugin_that_cannot_start_late_is_refused_each_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
