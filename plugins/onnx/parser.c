#include "plugins/onnx/parser.h"

#include "plugins/onnx/fields.h"

/* Messages within messages; a nested graph takes three. It bounds every recursion over graphs. */
enum { DEEPEST = 100 };

plait_status descend(const parser *outer, const field *f, field_visitor visit, void *message) {
    if (!message)
        return PLAIT_FAILED;
    if (outer->depth == DEEPEST)
        return PLAIT_FAIL("its graphs or types are nested too deeply: the limit is %d",
                          DEEPEST / 3);
    return visit_fields(f->bytes, visit, &(parser){outer->arena, outer->depth + 1, message});
}

plait_status parse_string(const parser *p, const field *f, const char **string) {
    char *copy = PLAIT_NEW(p->arena, char, f->bytes.length + 1);
    if (!copy)
        return PLAIT_FAILED;
    *string = f->bytes.length ? memcpy(copy, f->bytes.at, f->bytes.length) : copy;
    return PLAIT_OK;
}

plait_status parse_domain(const parser *p, const field *f, const char **domain) {
    PLAIT_TRY(parse_string(p, f, domain));
    if (strcmp(*domain, "ai.onnx") == 0)
        *domain = "";
    return PLAIT_OK;
}

plait_status push_string(const parser *p, const field *f, string_list *list) {
    const char *string;
    PLAIT_TRY(parse_string(p, f, &string));
    return PLAIT_PUSH(p->arena, *list, string);
}

plait_status parse_name(const parser *p, const field *f, const char **name) {
    PLAIT_TRY(parse_string(p, f, name));
    return strlen(*name) == f->bytes.length ? PLAIT_OK
                                            : PLAIT_FAIL("the name '%s' goes on past a NUL", *name);
}

plait_status push_name(const parser *p, const field *f, string_list *list) {
    const char *name;
    PLAIT_TRY(parse_name(p, f, &name));
    return PLAIT_PUSH(p->arena, *list, name);
}

static plait_status push_int(void *context, uint64_t bits) {
    const parser *p = context;
    return PLAIT_PUSH(p->arena, *(int_list *)p->message, (int64_t)bits);
}

plait_status push_ints(const parser *p, const field *f, int_list *list) {
    return visit_numbers(f, PB_WT_VARINT, push_int, &(parser){.arena = p->arena, .message = list});
}

plait_status entry_field(void *context, const field *f) {
    const parser *p = context;
    entry_proto *entry = p->message;
    return f->number > ENTRY_VALUE
               ? PLAIT_OK
               : parse_string(p, f, f->number == ENTRY_KEY ? &entry->key : &entry->value);
}
