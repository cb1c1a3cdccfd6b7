#include "io/thrift/sasl.h"

extern "C" {
#include "io/auth/gss.h"
#include "io/auth/kerberos.h"
#include "io/hdfs/hadoop_conf.h"
}

#include <arpa/inet.h>
#include <bit>

using namespace apache::thrift;
using namespace apache::thrift::transport;

namespace
{

constexpr uint32_t MAX_LOGIN_BYTES = 1 << 20, MAX_FRAME_BYTES = 100 << 20;

enum Step : uint8_t {
    START = 1,
    GO_ON = 2,
    COMPLETE = 5,
};

/* Bits, in the order of their strength. */
enum Protection : uint8_t {
    AUTHENTICATION = 1,
    INTEGRITY = 2,
    PRIVACY = 4,
};

void check(gs_status status, const gs_error &err)
{
    if (status == GS_UNAVAILABLE)
        throw TTransportException(err.message);
    if (status != GS_OK)
        throw TException(err.message);
}

unsigned allowed_protections()
{
    char *listed;
    gs_error err;
    gs_status status = gs_hadoop_property("hadoop.rpc.protection", &listed, &err);
    unsigned allowed = (!*listed || strcasestr(listed, "authentication") ? AUTHENTICATION : 0) |
                       (!*listed || strcasestr(listed, "integrity") ? INTEGRITY : 0) |
                       (!*listed || strcasestr(listed, "privacy") ? PRIVACY : 0);
    free(listed);
    check(status, err);
    return allowed;
}

gs_bytes bytes_of(const std::string &text)
{
    return {text.data(), text.size()};
}

/* Each message, of the login or after it, is a frame: its size, and then its bytes. */
class SaslTransport : public TTransport
{
  public:
    explicit SaslTransport(std::shared_ptr<TTransport> inner) : stream(std::move(inner))
    {
    }

    ~SaslTransport() override
    {
        gs_gss_free(session);
        gs_buffer_free(&made);
    }

    void log_in(const char *principal, const char *host)
    {
        check(gs_kerberos_log_in(&err), err);
        check(gs_gss_new(principal, host, GS_GSS_KERBEROS, &session, &err), err);
        send_step(START, gs_bytes_of("GSSAPI"));
        std::string challenge;
        for (bool done = false; !done; challenge = receive_step(GO_ON)) {
            check(gs_gss_step(session, bytes_of(challenge), &made, &done, &err), err);
            send_step(GO_ON, gs_buffer_bytes(&made));
        }
        agree_on_protection(challenge);
        receive_step(COMPLETE);
    }

    uint32_t read_virt(uint8_t *out, uint32_t size) override
    {
        while (taken == incoming.size()) {
            incoming = receive_frame(MAX_FRAME_BYTES);
            taken = 0;
            if (protection != AUTHENTICATION)
                incoming = unwrap(incoming);
        }
        size_t count = incoming.copy(reinterpret_cast<char *>(out), size, taken);
        taken += count;
        return static_cast<uint32_t>(count);
    }

    void write_virt(const uint8_t *bytes, uint32_t size) override
    {
        outgoing.append(bytes, bytes + size);
    }

    void flush() override
    {
        send_frame(protection == AUTHENTICATION ? bytes_of(outgoing) : wrap(bytes_of(outgoing)));
        outgoing.clear();
    }

  private:
    /* Both sides say one byte of protections, and in three more the longest message they take. */
    void agree_on_protection(const std::string &challenge)
    {
        std::string offer = unwrap(challenge);
        unsigned shared = offer.size() == 4 ? uint8_t(offer[0]) & allowed_protections() : 0;
        if (!shared)
            throw TException("it offers none of the levels in hadoop.rpc.protection");
        auto chosen = Protection(std::bit_floor(shared));
        std::string answer(4, chosen == AUTHENTICATION ? '\0' : '\xff');
        answer[0] = char(chosen);
        send_step(COMPLETE, wrap(bytes_of(answer)));
        protection = chosen;
    }

    gs_bytes wrap(gs_bytes message)
    {
        check(gs_gss_wrap(session, protection == PRIVACY, message, &made, &err), err);
        return gs_buffer_bytes(&made);
    }

    std::string unwrap(const std::string &frame)
    {
        check(gs_gss_unwrap(session, protection == PRIVACY, bytes_of(frame), &made, &err), err);
        return {made.data, made.data + made.size};
    }

    void send_frame(gs_bytes frame)
    {
        uint32_t size = htonl(static_cast<uint32_t>(frame.size));
        stream->write(reinterpret_cast<const uint8_t *>(&size), sizeof size);
        stream->write(reinterpret_cast<const uint8_t *>(frame.data), ntohl(size));
        stream->flush();
    }

    std::string receive_frame(uint32_t limit_bytes)
    {
        uint32_t size;
        stream->readAll(reinterpret_cast<uint8_t *>(&size), sizeof size);
        if (ntohl(size) > limit_bytes)
            throw TException("the answer is too long, or is not SASL's");
        std::string frame(ntohl(size), '\0');
        stream->readAll(reinterpret_cast<uint8_t *>(frame.data()), ntohl(size));
        return frame;
    }

    void send_step(uint8_t step, gs_bytes token)
    {
        stream->write(&step, 1);
        send_frame(token);
    }

    std::string receive_step(Step expected)
    {
        uint8_t step;
        if (stream->read(&step, 1) == 0)
            throw TTransportException("it hung up on the login; check that it uses Kerberos");
        std::string token = receive_frame(MAX_LOGIN_BYTES);
        if (step != expected)
            throw TTransportException("it refuses our Kerberos ticket (" + token.substr(0, 200) +
                                      "); check its principal, and both clocks");
        return token;
    }

    std::shared_ptr<TTransport> stream;
    gs_gss *session = nullptr;
    Protection protection = AUTHENTICATION;
    gs_buffer made = {}; /* what GSS gave last */
    gs_error err = {};
    std::string incoming, outgoing;
    size_t taken = 0; /* of `incoming` */
};

} // namespace

std::shared_ptr<TTransport> gs_thrift_log_in(std::shared_ptr<TTransport> stream,
                                             const char *principal, const char *host)
{
    auto transport = std::make_shared<SaslTransport>(std::move(stream));
    transport->log_in(principal, host);
    return transport;
}
