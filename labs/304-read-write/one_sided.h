// Operations on the peer's buffer that its program takes no part in.
//
// `offset` counts from the start of the peer's buffer. Each call returns when its request has
// completed, and expects no other send to be outstanding. It gives 0, or a negative errno and a
// sentence in connection->reason: -ERANGE, with nothing sent, if the peer's buffer ends too soon.
// Our own side, which is `from`, `to` or `old`, has to pass check_pieces() in messages.h.
#pragma once

#include "messages.h"

#ifdef __cplusplus
extern "C" {
#endif

enum remote_use { PEER_WRITES = 1, PEER_READS = 2, PEER_DOES_ATOMICS = 4 };

// The least `access` that lets the peer use a region in those ways. To receive or read into the
// region as well, add IBV_ACCESS_LOCAL_WRITE.
int access_for(unsigned remote_uses);

int remote_write(struct connection *connection, struct piece from, uint64_t offset);
int remote_read(struct connection *connection, struct piece to, uint64_t offset);

// A write that also uses up one of the peer's receives, to tell it `note`.
int remote_write_noted(struct connection *connection, struct piece from, uint64_t offset,
                       uint32_t note);

// The peer's side of that, for which it has posted an empty receive. When it returns the written
// bytes are there. -EPROTO if something else used the receive.
int wait_for_note(struct connection *connection, uint32_t *note, uint32_t *length);

// On 8 bytes at a multiple of 8, or -EINVAL. The value that was there lands in `old`, which must
// be in the connection's buffer. The swap has happened only if *old is then `expected`.
int remote_fetch_add(struct connection *connection, uint64_t offset, uint64_t addend,
                     uint64_t *old);
int remote_compare_swap(struct connection *connection, uint64_t offset, uint64_t expected,
                        uint64_t desired, uint64_t *old);

#ifdef __cplusplus
}
#endif
