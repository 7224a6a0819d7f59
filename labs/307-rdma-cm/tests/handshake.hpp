// What the tests of a client and of a server both ask of a handshake: its data and its terms.
#pragma once

#include "scene.hpp"

// No byte is the same as its neighbour, and there is a zero among the first.
inline std::string data_of(size_t size)
{
    std::string data(size, 0);
    for (size_t i = 0; i < size; i++)
        data[i] = char(i * 7 - 21);
    return data;
}

inline std::string private_data_of(const cm_end &end, size_t size)
{
    return {end.last.private_data, size};
}

inline bool is_blank_from(const cm_end &end, size_t start)
{
    return private_data_of(end, sizeof end.last.private_data).find_first_not_of('\0', start) ==
           std::string::npos;
}

// So that step 1 can be tested without cm_listen().
inline void listen_raw(Scene &scene)
{
    sockaddr_storage own = scene.address();
    REQUIRE(!rdma_bind_addr(scene.near.id, reinterpret_cast<sockaddr *>(&own)));
    REQUIRE(!rdma_listen(scene.near.id, 4));
    scene.port = ntohs(rdma_get_src_port(scene.near.id));
}

inline void expect_message(connection &from, connection &to)
{
    payload_fill(from.resources.buffer + 2048, 1000, 5);
    EXPECT(raw_send(from, 2048, 1000) == IBV_WC_SUCCESS, "A message should get through.");
    EXPECT(raw_wait(to.resources.receive_completions).byte_len == 1000, "It should arrive whole.");
    EXPECT(payload_matches(to.resources.buffer, 1000, 5), "It should arrive unchanged.");
}

inline void expect_terms(const rdma_conn_param &terms)
{
    EXPECT(+terms.rnr_retry_count == 3, "rnr_retry_count should be settings.rnr_retry.");
    EXPECT((terms.responder_resources == RDMA_MAX_RESP_RES &&
            terms.initiator_depth == RDMA_MAX_INIT_DEPTH),
           "responder_resources and initiator_depth should be the most that the device allows. "
           "With 0, lab 304's reads would fail.");
}

inline qp_settings unusual_settings()
{
    qp_settings settings = with_access(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ);
    settings.buffer_size = 3 * 4096;
    settings.send_depth = 5, settings.receive_depth = 70, settings.max_inline = 16;
    settings.retry_count = 6, settings.rnr_retry = 3;
    return settings;
}

template <class Call> void expect_too_long(cm_end &end, Call call, size_t room)
{
    std::string data = data_of(300);
    for (size_t size : {room + 1, size_t{256 + 8}, (size_t{1} << 32) + 8}) {
        EXPECT(call(&end, data.data(), size) == -EMSGSIZE,
               size << " bytes should give -EMSGSIZE. " NARROWED);
        std::string reason = end.connection.reason;
        EXPECT((mentions(reason, std::to_string(size)) && mentions(reason, std::to_string(room))),
               "The reason should be that of cm_too_long(), with the size and the room.");
    }
}
