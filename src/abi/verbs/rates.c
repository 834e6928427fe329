/* Conversions between the encodings of a link's rate. */
#include <infiniband/verbs.h>

#include "base/compiler.h"

enum unit {
    MULTIPLES, /* of 2.5 Gb/s; not every rate has one */
    MEGABITS,
    UNITS,
};

/* By enum ibv_rate, of which older headers lack the last. */
static const int rates[][UNITS] = {
    {0, 0},       {0, 0},        {1, 2500},     {4, 10000},    {12, 30000},
    {2, 5000},    {8, 20000},    {16, 40000},   {24, 60000},   {32, 80000},
    {48, 120000}, {0, 14062},    {0, 56250},    {0, 112500},   {0, 168750},
    {0, 25781},   {0, 103125},   {0, 206250},   {0, 309375},   {11, 28125},
    {20, 53125},  {160, 425000}, {240, 637500}, {320, 850000}, {480, 1275000},
};

static int from_rate(unsigned rate, enum unit unit)
{
    return rate < ARRAY_SIZE(rates) && rates[rate][unit] ? rates[rate][unit] : -1;
}

static enum ibv_rate to_rate(int value, enum unit unit)
{
    for (unsigned rate = 0; rate < ARRAY_SIZE(rates); rate++)
        if (rates[rate][unit] == value)
            return rate;
    return IBV_RATE_MAX;
}

int ibv_rate_to_mult(enum ibv_rate rate)
{
    return from_rate(rate, MULTIPLES);
}

int ibv_rate_to_mbps(enum ibv_rate rate)
{
    return from_rate(rate, MEGABITS);
}

enum ibv_rate mult_to_ibv_rate(int mult)
{
    return to_rate(mult, MULTIPLES);
}

enum ibv_rate mbps_to_ibv_rate(int mbps)
{
    return to_rate(mbps, MEGABITS);
}
