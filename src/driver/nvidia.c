#include "driver/nvidia.h"

#include <stdio.h>

static const struct {
    int first;
    const char *name;
} families[] = {{100, "Blackwell"}, {90, "Hopper"}, {89, "Ada"},    {80, "Ampere"},
                {75, "Turing"},     {70, "Volta"},  {60, "Pascal"}, {0, ""}};

void describe_nvidia(device_info *device, int major, int minor)
{
    const int architecture = 10 * major + minor;
    int family = 0;
    while (families[family].first > architecture)
        family++;
    snprintf(device->architecture, sizeof device->architecture, "sm_%d", architecture);
    snprintf(device->family, sizeof device->family, "%s", families[family].name);
    device->ptx_architecture = architecture;
    device->has_matrix_units = architecture >= 80; /* earlier ones lack bf16 */
}
