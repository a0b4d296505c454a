/* What the parsers of onnx.proto's messages share. A function named X_field is the field_visitor of
 * one kind of message, and its context is a `parser`. */
#ifndef PLAIT_ONNX_PARSER_H
#define PLAIT_ONNX_PARSER_H

#include "plugins/onnx/proto.h"

/* The message that is being filled. */
typedef struct parser {
    plait_arena *arena;
    int32_t depth;
    void *message;
} parser;

typedef struct entry_proto {
    const char *key, *value;
} entry_proto;

/* A copy in the arena: NEW(p, dim_proto, .size = -1). */
#define NEW(p, type, ...)                                                                          \
    ((type *)plait_arena_copy((p)->arena, &(type){__VA_ARGS__}, 1, sizeof(type)))

/* ---- parser.c */

/* Fills `message`, which is NULL if its allocation failed. */
plait_status descend(const parser *outer, const field *f, field_visitor visit, void *message);
plait_status parse_string(const parser *p, const field *f, const char **string);
plait_status parse_domain(const parser *p, const field *f, const char **domain);
plait_status push_string(const parser *p, const field *f, string_list *list);
/* These refuse a NUL, since C's strings would take two such names for one. */
plait_status parse_name(const parser *p, const field *f, const char **name);
plait_status push_name(const parser *p, const field *f, string_list *list);

plait_status push_ints(const parser *p, const field *f, int_list *list);
plait_status entry_field(void *context, const field *f);

/* ---- proto_value.c */

/* The last two fill a value_proto. */
plait_status parse_tensor(const parser *p, const field *f, tensor_proto **tensor);
plait_status parse_sparse(const parser *p, const field *f, tensor_proto **tensor);
plait_status type_field(void *context, const field *f);
plait_status value_field(void *context, const field *f);

#endif
