#include "driver/amd.h"

#include <stdio.h>
#include <string.h>

/* The first prefix that fits. Matrix instructions change with each generation, so a chip that is
 * newer than these gets none. */
static const struct {
    const char *prefix, *name;
    int wave_size;
    matrix_instructions matrix;
} families[] = {
    {"gfx908", "CDNA", 64, MATRIX_NONE}, /* its MFMA for bf16 has another shape */
    {"gfx90a", "CDNA 2", 64, MATRIX_MFMA_CDNA2},
    {"gfx94", "CDNA 3", 64, MATRIX_MFMA_CDNA3},
    {"gfx95", "CDNA 4", 64, MATRIX_MFMA_CDNA3},
    {"gfx9", "GCN 5", 64, MATRIX_NONE},
    {"gfx8", "GCN", 64, MATRIX_NONE},
    {"gfx7", "GCN", 64, MATRIX_NONE},
    {"gfx101", "RDNA", 32, MATRIX_NONE},
    {"gfx103", "RDNA 2", 32, MATRIX_NONE},
    {"gfx110", "RDNA 3", 32, MATRIX_WMMA_RDNA3},
    {"gfx115", "RDNA 3.5", 32, MATRIX_WMMA_RDNA3},
    {"gfx120", "RDNA 4", 32, MATRIX_WMMA_RDNA4},
    {"", "", 0, MATRIX_NONE},
};

void describe_amd(device_info *device, const char *target)
{
    int f = 0;
    while (strncmp(target, families[f].prefix, strlen(families[f].prefix)) != 0)
        f++;
    snprintf(device->architecture, sizeof device->architecture, "%.*s", (int)strcspn(target, ":"),
             target);
    snprintf(device->family, sizeof device->family, "%s", families[f].name);
    device->sub_group_sizes = families[f].wave_size;
    device->matrix = families[f].matrix;
    device->has_matrix_units = device->matrix != MATRIX_NONE;
    device->accumulates_in_f16 = strncmp(target, "gfx7", strlen("gfx7")) != 0;
}
