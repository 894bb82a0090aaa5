#include "fe/paquery/outputs.h"

static const char options_text[] =
    "Usage: paquery [-o TYPE] [OPTION]...\n"
    "Asks the local pmdafabric, or any Fabric Executive, about a fabric's performance.\n"
    "\n"
    "Server\n"
    "      --socket PATH       the agent's socket [$PCP_VAR_DIR/fabric/pa.socket]\n"
    "  -h, --hfi N             with -p, the agent's subnet; it has one, which is 0 or 1\n"
    "  -b, --oob HOST          ask that host over TCP instead\n"
    "  -p, --port N            with -b, the TCP port [3245]\n"
    "  -T, --ssl-params FILE   with -b, the TLS parameters [/etc/opa/opamgt_tls.xml]\n"
    "      --timeout MS        a reply may take four times this long [1000]\n"
    "  -x, --source-gid GID, -E, --feEsm   accepted, with no effect\n"
    "Subject (a PORT is -l and -P, or -N)\n"
    "  -o, --output TYPE       see below\n"
    "  -g, --groupName NAME    a group, such as All\n"
    "  -V, --vfName NAME       a virtual fabric, such as Default\n"
    "  -N, --name NAME         a port (leaf01:17) or node (leaf01), by name or GUID\n"
    "  -l, --lid LID           a node, by LID\n"
    "  -P, --portNumber N      one of its ports; for links, 255 is all\n"
    "  -G, --nodeGuid GUID     only the node with that GUID\n"
    "  -D, --nodeDesc TEXT     only nodes with that description\n"
    "Time (14:40[:30], 2027-01-02, 01/02/2027, 02.01.2027, a date and a time, \"5 minutes ago\")\n"
    "  -n, --imgNum ID         an image; 0 is the newest\n"
    "  -O, --imgOff N          so many images from it, such as -1\n"
    "  -y, --imgTime TIME      the image of that time\n"
    "  -j, --begin TIME        the counters' growth since then...\n"
    "  -q, --end TIME          ...until then [now]\n"
    "      --series            that growth image by image\n"
    "      --step DURATION     or in steps, such as 5min\n"
    "  -m, --moveImgNum ID     the image that a hold moves to\n"
    "  -M, --moveImgOff N      so many images from it\n"
    "Counters\n"
    "  -d, --delta 0|1         totals, or the growth in one image\n"
    "  -U, --userCntrs         the growth since the last clear\n"
    "  -s, --select MASK       those to clear; see below\n"
    "Ranking\n"
    "  -f, --focus SELECT      see below\n"
    "  -Q, --tuple S:C:N       a test, up to 8. S: utilization (in 0.1 %, or as 50%), pktrate (in\n"
    "                          thousands) or a score's select. C: GT, GE, LT or LE\n"
    "  -Z, --operator AND|OR   how tests are joined\n"
    "  -S, --start N           the ranks to skip\n"
    "  -r, --range N           the ranks to show\n"
    "Display\n"
    "      --json              one JSON object, in base units\n"
    "      --watch[=DURATION]  ask again and again [2s]\n"
    "      --count N           stop watching after N times\n"
    "  -v, --verbose           trace the requests on standard error\n"
    "      --help              this text\n";

static void print_selects(void)
{
    puts("\nSelects");
    for (size_t i = 0; i < SELECT_COUNT; i++)
        printf("  %-20slinks with %s\n", selects[i].name, selects[i].summary);
    for (size_t i = 0; i < VF_SELECT_COUNT; i++)
        printf("  vf%-18sthe same for a virtual fabric's own VLs\n", selects[vf_selects[i]].name);
}

static void print_masks(void)
{
    printf("\n%-30s%-12s%s\n", "Masks", "of a port", "of a virtual fabric");
    for (const struct counter_info *counter = counters; counter < counters + COUNTER_COUNT; counter++) {
        if (counter->port_select == 0)
            continue;
        printf("  %-28s0x%08x", counter->name, 1U << counter->port_select);
        if (counter->vl_select != 0)
            printf("  0x%08x", 1U << counter->vl_select);
        putchar('\n');
    }
}

void print_help(void)
{
    printf("%s\nOutput types\n", options_text);
    for (const struct output *output = outputs; output->name != NULL; output++)
        printf("  %-20s%s\n", output->name, output->summary);
    print_selects();
    print_masks();
    puts("\nExamples\n"
         "  paquery -o focusPorts -g All -f utilhigh -S 0 -r 20 --watch\n"
         "  paquery -o portCounters -N leaf01:17 -j '1 hour ago' --step 5min\n"
         "  paquery -o groupInfo -g All -y 14:40 --json");
}
