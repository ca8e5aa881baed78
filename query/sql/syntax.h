/* What the parts of the recursive-descent parser share.
 *
 * The first failure is recorded and moves the cursor to the end for good, so every loop ends and no rule has
 * to check for it. Rules never return NULL: after a failure they give a spare node that nobody reads. */
#pragma once

#include "sql/lexer.h"
#include "sql/parser.h"

typedef struct {
    tarn_query *q;
    const char *text;
    size_t length;
    bool foreign;           /* the text is not the statement's */
    tarn_position position; /* of every node of a foreign text */
    tarn_token *tokens;     /* of one statement; the last is an END */
    size_t count, next;
    tarn_status status;
    unsigned nesting;
    uint32_t deepest; /* the greatest depth among the nodes made since it was last zeroed */
    bool saw_char_type;
    struct {
        tarn_ast_expr expr;
        tarn_ast_query query;
        tarn_ast_select select;
        tarn_ast_from from;
        tarn_ast_window window;
        tarn_statement statement;
    } spare;
} tarn_parser;

/* Failing */

PRINTF_LIKE(4)
void tarn_syntax_fail(tarn_parser *p, const tarn_token *token, const char *error_class, const char *format,
                      ...);
void tarn_syntax_expected(tarn_parser *p, const char *what);
void tarn_syntax_unsupported(tarn_parser *p, const char *what);
void tarn_syntax_no_memory(tarn_parser *p);

/* Tokens. A phrase is keywords and symbols in upper case, with one space between them. */

static inline const tarn_token *peek(const tarn_parser *p, size_t ahead) {
    return &p->tokens[MIN(p->next + ahead, p->count - 1)];
}

static inline const tarn_token *advance(tarn_parser *p) {
    const tarn_token *token = peek(p, 0);
    if (p->next + 1 < p->count) p->next++;
    return token;
}

static inline tarn_position here(const tarn_parser *p) {
    return p->foreign ? p->position : peek(p, 0)->offset + 1;
}

/* The number of tokens in the phrase if it starts `ahead` of the cursor, else 0. */
size_t tarn_syntax_match(const tarn_parser *p, size_t ahead, const char *phrase);

/* Whether any of a list of phrases, which ends with NULL, starts there. */
bool tarn_syntax_match_any(const tarn_parser *p, size_t ahead, const char *const *phrases);

static inline bool at(const tarn_parser *p, const char *phrase) {
    return tarn_syntax_match(p, 0, phrase) != 0;
}

static inline bool take(tarn_parser *p, const char *phrase) {
    size_t count = tarn_syntax_match(p, 0, phrase);
    p->next += count;
    return count != 0;
}

static inline void expect(tarn_parser *p, const char *phrase) {
    if (!take(p, phrase)) tarn_syntax_expected(p, phrase);
}

static inline bool at_kind(const tarn_parser *p, tarn_token_kind kind) {
    return peek(p, 0)->kind == kind;
}

static inline bool is_name(const tarn_token *token) {
    return token->kind == TARN_TOKEN_WORD || token->kind == TARN_TOKEN_QUOTED_NAME;
}

/* At "(": how far ahead the token after its ")" is. */
static inline size_t past_parentheses(const tarn_parser *p, size_t ahead) {
    return peek(p, ahead)->partner + 1 - p->next;
}

/* Building */

void *tarn_syntax_alloc(tarn_parser *p, size_t size, void *spare);
#define NODE(p, kind) \
    ((__typeof__(&(p)->spare.kind))tarn_syntax_alloc(p, sizeof(p)->spare.kind, &(p)->spare.kind))

bool tarn_syntax_make_room(tarn_parser *p, void *items, size_t count, size_t *capacity, size_t size);
#define ADD(p, list, ...) \
    do { \
        __typeof__(*(list).items) added_ = (__VA_ARGS__); \
        if (tarn_syntax_make_room(p, &(list).items, (list).count, &(list).capacity, sizeof added_)) \
            (list).items[(list).count++] = added_; \
    } while (0)

/* Around each rule that can recurse. Past the limit `enter` fails and returns false. */
bool tarn_syntax_enter(tarn_parser *p);
static inline void leave(tarn_parser *p) {
    p->nesting--;
}

/* Raises `*depth` above that of a child, within the limit. */
void tarn_syntax_deepen(tarn_parser *p, uint32_t *depth, uint32_t child_depth);

bool tarn_syntax_at_identifier(tarn_parser *p);
tarn_ast_names tarn_syntax_identifier(tarn_parser *p);
char *tarn_syntax_copy(tarn_parser *p, const char *text, size_t length); /* NULL after a failure */
const char *tarn_syntax_lower(tarn_parser *p, const char *text);
const char *tarn_syntax_text_since(tarn_parser *p, const tarn_token *first); /* up to the cursor */

/* Rules */

const char *tarn_syntax_name(tarn_parser *p);
tarn_ast_names tarn_syntax_dotted_name(tarn_parser *p);
tarn_ast_names tarn_syntax_name_list(tarn_parser *p); /* (a, b) */
bool tarn_syntax_at_alias(const tarn_parser *p);      /* one without AS */

tarn_string tarn_syntax_string_value(tarn_parser *p);
const char *tarn_syntax_string(tarn_parser *p);
int64_t tarn_syntax_integer(tarn_parser *p);
double tarn_syntax_real(tarn_parser *p);
tarn_ast_expr *tarn_syntax_literal(tarn_parser *p);  /* NULL if none starts here */
tarn_ast_expr *tarn_syntax_interval(tarn_parser *p); /* likewise */
tarn_ast_expr *tarn_syntax_constant(tarn_parser *p, tarn_position position, const tarn_type *type,
                                    tarn_value value);

const tarn_type *tarn_syntax_type(tarn_parser *p);
const tarn_type *tarn_syntax_fields(tarn_parser *p);                      /* a INT, b: STRING */
bool tarn_syntax_interval_unit(tarn_parser *p, tarn_interval_unit *unit); /* false if none is here */
const tarn_type *tarn_syntax_interval_type(tarn_parser *p, tarn_interval_unit first); /* [TO unit] */

tarn_ast_expr *tarn_syntax_node(tarn_parser *p, tarn_ast_expr_kind kind, tarn_position position);
void tarn_syntax_add_arg(tarn_parser *p, tarn_ast_expr *parent, tarn_ast_expr *arg);
tarn_ast_expr *tarn_syntax_operator(tarn_parser *p, const char *name, tarn_position position,
                                    tarn_ast_expr *left, tarn_ast_expr *right); /* either may be NULL */
tarn_ast_expr *tarn_syntax_cast(tarn_parser *p, tarn_ast_expr *operand, const tarn_type *type);
tarn_ast_expr *tarn_syntax_expr(tarn_parser *p);
tarn_ast_expr *tarn_syntax_value(tarn_parser *p); /* without AND, OR, NOT, IN, LIKE and the like */
tarn_ast_expr *tarn_syntax_primary(tarn_parser *p);
tarn_ast_expr *tarn_syntax_call(tarn_parser *p);
tarn_ast_expr *tarn_syntax_plain_call(tarn_parser *p); /* name(arguments), and nothing after it */
tarn_ast_expr *tarn_syntax_aliased(tarn_parser *p);
tarn_ast_expr *tarn_syntax_column_reference(tarn_parser *p);
tarn_ast_exprs tarn_syntax_list(tarn_parser *p, tarn_ast_expr *(*rule)(tarn_parser *));
tarn_ast_orders tarn_syntax_orders(tarn_parser *p);
tarn_ast_window *tarn_syntax_window(tarn_parser *p);
void tarn_syntax_subquery(tarn_parser *p, tarn_ast_expr *parent); /* (query) */

bool tarn_syntax_at_query(const tarn_parser *p, size_t ahead);
tarn_ast_query *tarn_syntax_query(tarn_parser *p);
tarn_ast_query *tarn_syntax_ctes(tarn_parser *p); /* a NESTED query that still lacks its input; or NULL */
tarn_ast_query *tarn_syntax_under_ctes(tarn_parser *p, tarn_ast_query *ctes, tarn_ast_query *body);
tarn_ast_query *tarn_syntax_values(tarn_parser *p);
tarn_ast_query *tarn_syntax_select_all(tarn_parser *p, tarn_ast_from *from);
tarn_ast_from *tarn_syntax_from(tarn_parser *p);
tarn_ast_from *tarn_syntax_relation(tarn_parser *p); /* one without joins */
tarn_ast_from *tarn_syntax_from_query(tarn_parser *p, tarn_ast_query *query);
void tarn_syntax_table_alias(tarn_parser *p, tarn_ast_from *from);
tarn_ast_table tarn_syntax_table(tarn_parser *p);
bool tarn_syntax_time_travel(tarn_parser *p, tarn_ast_table *table);

tarn_statement *tarn_syntax_statement(tarn_parser *p);
tarn_ast_column tarn_syntax_column(tarn_parser *p);
tarn_ast_options tarn_syntax_options(tarn_parser *p);       /* (key = 'value', ...) */
tarn_ast_assignments tarn_syntax_partition(tarn_parser *p); /* [PARTITION (...)] */
void tarn_syntax_partitioned_by(tarn_parser *p, tarn_statement *s);

/* These are false, and take nothing, if no statement of theirs starts here. */
bool tarn_syntax_definition(tarn_parser *p, tarn_statement *s);
bool tarn_syntax_change(tarn_parser *p, tarn_statement *s, tarn_ast_query *ctes);
