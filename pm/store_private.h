/* What the store's files share. */
#pragma once

#include "pm/packing.h"
#include "pm/store.h"

#include <sqlite3.h>

struct store {
    sqlite3 *db;
    char *path;
    struct packer *packer;
    const struct clock *clock;
    struct timeline timeline;
    bool checked, refused;
    GError *failure; /* the first since store_outcome(); until then, every call does nothing */

    /* What the open pieces hold. */
    const struct topology *topology;
    struct layers written;
    const struct baselines *baselines;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

/* store.c */
void store_run(struct store *store, const char *sql);
sqlite3_stmt *store_prepare(struct store *store, const char *sql);
/* Binds whole numbers to the first parameters. */
void store_bind(sqlite3_stmt *statement, size_t count, const int64_t *values);
#define BIND(statement, ...)                                                                                 \
    store_bind(statement, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), (int64_t[]){__VA_ARGS__})
/* Returns whether there is a row. */
bool store_step(struct store *store, sqlite3_stmt *statement);
int64_t store_number(struct store *store, const char *sql);
void store_damaged(struct store *store, const char *what);
/* Ends the transaction, if one is open: commits it, or after a failure rolls it back and reports that. */
bool store_outcome(struct store *store, GError **error);

/* store_pieces.c: chunks, each kept once for as many versions as it stays the same. */
enum space {
    SPACE_IMAGES,
    SPACE_CLEARS
};

/* Returns the bytes added. */
uint64_t pieces_write(struct store *store, enum space space, uint64_t version, const struct layers *old,
                      const struct layers *new);
struct layers pieces_read(struct store *store, enum space space, uint64_t version,
                          const struct layers *similar);
