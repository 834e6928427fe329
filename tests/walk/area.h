/* A registered region, cut into slots. A slot is all zeros unless a request is using it. */
#pragma once

#include "harness/objects.h"

struct area {
    uint32_t slots;
    size_t slot_bytes;
    uint8_t *memory;   /* for device memory, a copy */
    struct ibv_dm *dm; /* or NULL */
    struct ibv_mr *mr; /* NULL once withdrawn */
    uint8_t *view;     /* what the model looks at: `memory`, until it is sealed */
    /* These stay when it is withdrawn. */
    uint64_t address;
    uint32_t lkey;
    uint32_t rkey;
};

/* Requests start at most this far into a slot, so that they have every alignment. */
#define MAX_LEAD 64

size_t slot_bytes_for(uint32_t longest);

void area_open(struct area *area, struct ibv_pd *pd, uint32_t slots, uint32_t longest,
               bool on_device);
void area_close(struct area *area);

/* The slot as it is now. */
uint8_t *area_slot(struct area *area, uint32_t slot);
void area_wipe(struct area *area, uint32_t slot);
/* Cuts a piece of a slot into up to `most` SGEs, and returns how many. */
int area_sges(const struct area *area, uint32_t slot, uint32_t lead, uint32_t length,
              struct ibv_sge *sges, int most);

/* For when the device may touch it no more. The model goes on with a copy, and the memory is
 * wiped: a late read of it gives wrong data, and area_check_seal() finds a late write. */
void area_seal(struct area *area);
void area_check_seal(struct area *area, const char *name);
/* Deregisters and seals. */
void area_withdraw(struct area *area);

bool is_zero(const uint8_t *bytes, size_t size);
/* Whether the slot has `data` at `lead`, and otherwise zeros. */
bool slot_holds(const struct area *area, const uint8_t *slot, uint32_t lead, const void *data,
                uint32_t length);
