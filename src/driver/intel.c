#include "driver/intel.h"

#include <stdio.h>

typedef enum { BEFORE_XE, XE_LP, XE_HP, XE_HPG, XE_HPC, XE2_AND_LATER } generation;

/* The first that is not newer than the device. Meteor Lake and Arrow Lake have a later number than
 * Xe-HPC, but the cores of Xe-HPG. */
static const struct {
    int major, minor;
    const char *name;
    generation generation;
} families[] = {
    {31, 0, "Xe3 or later", XE2_AND_LATER},
    {30, 0, "Xe3", XE2_AND_LATER},
    {20, 0, "Xe2", XE2_AND_LATER},
    {12, 70, "Xe-LPG", XE_HPG},
    {12, 60, "Xe-HPC", XE_HPC},
    {12, 55, "Xe-HPG", XE_HPG},
    {12, 50, "Xe-HP", XE_HP},
    {12, 0, "Xe-LP", XE_LP},
    {0, 0, "", BEFORE_XE},
};

typedef struct {
    int major, minor;
} version;

/* Drivers before 2023 pack the number differently, and give Xe-HP, Xe-HPG and Xe-HPC the minor
 * numbers 5, 7 and 8. */
static version unpack(uint32_t packed)
{
    const version current = {(int)(packed >> 22), (int)(packed >> 14 & 0xff)};
    if (current.major >= 8)
        return current;
    const int minor = (int)(packed >> 8 & 0xff);
    return (version){(int)(packed >> 16), minor == 5 ? 50 : minor == 7 ? 55 : minor == 8 ? 60 : 0};
}

void describe_intel(device_info *device, uint32_t ip_version)
{
    const version v = unpack(ip_version);
    int f = 0;
    while (families[f].major > v.major ||
           (families[f].major == v.major && families[f].minor > v.minor))
        f++;
    if (v.major > 0)
        snprintf(device->architecture, sizeof device->architecture, "%d.%d", v.major, v.minor);
    snprintf(device->family, sizeof device->family, "%s", families[f].name);

    const generation g = families[f].generation;
    if (g < XE_HPC)
        device->block_read_sizes &= 8 | 16;
    device->accumulates_in_f16 &= g < XE_HPC;
    device->has_matrix_units &= g >= XE_HP;
    device->has_large_registers = device->has_matrix_units;
    /* The instruction is as wide as the smallest sub-group. */
    if (device->has_matrix_units)
        device->matrix = device->sub_group_sizes & 8 ? MATRIX_DPAS_8 : MATRIX_DPAS_16;
}
