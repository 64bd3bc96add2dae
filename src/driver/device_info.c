#include "driver/device_info.h"

digest device_digest(const device_info *device)
{
    const char *const parts[] = {ANYDNN_VERSION,       device->name,           device->vendor,
                                 device->architecture, device->driver_version, device->compiler};
    digest sum = {0};
    for (int i = 0; i < COUNT(parts); i++)
        digest_add_text(&sum, parts[i]);
    digest_add(&sum, &device->needs_wide_addresses, sizeof device->needs_wide_addresses);
    return sum;
}
