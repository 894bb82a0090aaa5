/* PerfMgt requests about one port, and their answers. */
#include "pm/sweep.h"

#define OPCODE 0
#define PORT_SELECT 1
#define EVERY_OPCODE 0xff

struct mad_request query_new(struct device *device, const struct mad_operation *operation, uint32_t id,
                             enum layout layout)
{
    return (struct mad_request){
        .operation = operation,
        .target = &device->target,
        .context = device,
        .item = id,
        .tag = (uint16_t)((unsigned)layout << 8 | device->sweep->topology->ports[id].number),
        .attribute = layouts[layout].attribute,
    };
}

void query_submit(struct mad_request request)
{
    const struct device *device = request.context;

    engine_submit(device->sweep->engine, &request);
}

void query_encode(const struct mad_request *request, uint8_t *data)
{
    data[OPCODE] = layouts[query_layout(request)].by_opcode ? EVERY_OPCODE : 0;
    data[PORT_SELECT] = (uint8_t)request->tag;
}

bool query_answered(const struct mad_request *request, const struct mad_reply *reply)
{
    return reply->outcome == MAD_ANSWERED && reply->data[PORT_SELECT] == (uint8_t)request->tag;
}
