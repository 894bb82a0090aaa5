/* Prints the files that are generated from the metric table: describe pmns|help|metrics. */
#include "pmda/catalog.h"

#include <stdlib.h>

#define NOTICE "Generated from the metric table by 'make generated'. Do not edit."

static const struct metric *metric_at(guint index)
{
    return catalog_all()->pdata[index];
}

/* `prefix` is empty or ends with a dot. */
static void print_branch(const char *prefix, GQueue *branches)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    g_print("\nfabric%s%.*s {\n", *prefix != '\0' ? "." : "", MAX((int)strlen(prefix) - 1, 0), prefix);
    for (guint i = 0; i < catalog_all()->len; i++) {
        const struct metric *metric = metric_at(i);

        if (!g_str_has_prefix(metric->name, prefix))
            continue;
        const char *rest = metric->name + strlen(prefix);
        const int length = (int)strcspn(rest, ".");

        if (metric_is_dynamic(metric)) {
            g_print("    %-32.*s FABRIC:*:*\n", length, rest);
        } else if (rest[length] == '\0') {
            g_print("    %-32s FABRIC:%u:%u\n", rest, (unsigned)metric->cluster, metric->item);
        } else if (g_hash_table_add(seen, g_strndup(rest, (size_t)length))) {
            g_print("    %.*s\n", length, rest);
            g_queue_push_tail(branches, g_strdup_printf("%s%.*s.", prefix, length, rest));
        }
    }
    g_print("}\n");
}

static void print_pmns(void)
{
    GQueue branches = G_QUEUE_INIT;

    g_print("/* " NOTICE " */\n");
    for (char *prefix = g_strdup(""); prefix != NULL; prefix = g_queue_pop_head(&branches)) {
        print_branch(prefix, &branches);
        g_free(prefix);
    }
}

static void print_help(void)
{
    g_print("# " NOTICE "\n");
    for (int kind = 0; kind < INDOM_COUNT; kind++)
        g_print("\n@ FABRIC.%d %s\n%s\n", kind, indoms[kind].summary, indoms[kind].help);
    for (guint i = 0; i < catalog_all()->len; i++)
        if (!metric_is_dynamic(metric_at(i)))
            g_print("\n@ fabric.%s %s\n%s\n", metric_at(i)->name, metric_at(i)->summary, metric_at(i)->help);
}

static void print_row(const struct metric *metric)
{
    const struct metric_row *row = metric->row;

    g_print("| `%s` | %s%s | %s | %s%s%s |\n", row->name, pmTypeStr(row->shape.type),
            row->shape.semantics == PM_SEM_COUNTER ? " counter" : "",
            row->variants != NULL ? "by `*`" : pmUnitsStr(&metric->units), row->summary,
            row->help != NULL ? ". " : "", row->help != NULL ? row->help : "");
}

/* The words that '*' stands for, once for each row that brings new ones. */
static void print_variants(enum indom_kind kind)
{
    g_autoptr(GPtrArray) shown = g_ptr_array_new_with_free_func(g_free);

    for (guint i = 0; i < catalog_all()->len; i++) {
        const struct metric_row *row = metric_at(i)->row;
        g_autoptr(GString) words = g_string_new(NULL);
        struct variant variant;

        if (metric_at(i)->family->indom != kind || row->variants == NULL ||
            (i > 0 && metric_at(i - 1)->row == row))
            continue;
        for (unsigned index = 0; index < MAX_VARIANTS; index++)
            if (row->variants(index, &variant))
                g_string_append_printf(words, " `%s`", variant.name);
        if (!g_ptr_array_find_with_equal_func(shown, words->str, g_str_equal, NULL)) {
            g_print("\nFrom `%s` on, `*` is one of:%s.\n", row->name, words->str);
            g_ptr_array_add(shown, g_strdup(words->str));
        }
    }
}

static void print_manual(void)
{
    g_print(
        "# Metrics\n\n<!-- " NOTICE " -->\n\n"
        "Every name starts with `fabric.`. `pminfo -dtT NAME` shows a metric's units and its whole help.\n");
    for (enum indom_kind kind = INDOM_NONE; kind < INDOM_COUNT; kind++) {
        if (kind == INDOM_NONE)
            g_print("\n## One value\n");
        else
            g_print("\n## By %s\n\nInstances: %s.\n%s\n", indoms[kind].title, indoms[kind].summary,
                    indoms[kind].help);
        g_print("\n| Name | Type | Units | Meaning |\n|---|---|---|---|\n");
        for (guint i = 0; i < catalog_all()->len; i++)
            if (metric_at(i)->family->indom == kind && (i == 0 || metric_at(i - 1)->row != metric_at(i)->row))
                print_row(metric_at(i));
        print_variants(kind);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*print)(void);
    } files[] = {{"pmns", print_pmns}, {"help", print_help}, {"metrics", print_manual}};

    for (size_t i = 0; argc == 2 && i < G_N_ELEMENTS(files); i++)
        if (strcmp(argv[1], files[i].name) == 0) {
            files[i].print();
            return EXIT_SUCCESS;
        }
    g_printerr("usage: describe pmns|help|metrics\n");
    return EXIT_FAILURE;
}
