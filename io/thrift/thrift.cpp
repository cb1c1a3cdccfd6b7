extern "C" {
#include "io/thrift/thrift.h"
}

#include "io/thrift/sasl.h"

#include <thrift/TApplicationException.h>
#include <thrift/protocol/TBinaryProtocol.h>
#include <thrift/transport/TBufferTransports.h>
#include <thrift/transport/TSocket.h>

#include <fcntl.h>
#include <mutex>

using namespace apache::thrift;
using namespace apache::thrift::protocol;
using namespace apache::thrift::transport;

struct gs_thrift_connection {
    TBinaryProtocol wire;
};

namespace
{

constexpr int CONNECT_LIMIT_MS = 5000, SILENCE_LIMIT_MS = 60000;
constexpr int MAX_STRING_BYTES = 64 << 20, MAX_ITEMS = 1 << 20;

void write_value(TProtocol &wire, const gs_thrift &value)
{
    auto count = static_cast<uint32_t>(value.items.count);
    switch (value.type) {
    case GS_THRIFT_BOOL:
    case GS_THRIFT_BYTE:
        wire.writeByte(static_cast<int8_t>(value.number));
        break;
    case GS_THRIFT_I16:
        wire.writeI16(static_cast<int16_t>(value.number));
        break;
    case GS_THRIFT_I32:
        wire.writeI32(static_cast<int32_t>(value.number));
        break;
    case GS_THRIFT_I64:
    case GS_THRIFT_DOUBLE:
        wire.writeI64(value.number);
        break;
    case GS_THRIFT_STRING:
        wire.writeBinary(std::string(value.text.data, value.text.data + value.text.size));
        break;
    case GS_THRIFT_MAP:
        wire.writeMapBegin(TType(value.key_type), TType(value.item_type), count / 2);
        break;
    case GS_THRIFT_SET:
    case GS_THRIFT_LIST:
        wire.writeListBegin(TType(value.item_type), count);
        break;
    case GS_THRIFT_STRUCT:
        break;
    }
    for (uint32_t i = 0; i < count; i++) {
        const gs_thrift &item = *value.items.items[i];
        if (value.type == GS_THRIFT_STRUCT)
            wire.writeFieldBegin("", TType(item.type), item.id);
        write_value(wire, item);
    }
    if (value.type == GS_THRIFT_STRUCT)
        wire.writeFieldStop();
}

template <typename Number>
Number read_number(TProtocol &wire, uint32_t (TProtocol::*read)(Number &))
{
    Number number;
    (wire.*read)(number);
    return number;
}

void read_value(TProtocol &wire, gs_thrift &value);

void read_item(TProtocol &wire, gs_thrift &holder, TType type, int16_t id = 0)
{
    auto &items = holder.items;
    items.items = static_cast<gs_thrift **>(
        gs_make_room(items.items, items.count, &items.capacity, sizeof(void *)));
    gs_thrift *item = items.items[items.count++] = gs_thrift_new(gs_thrift_type(type));
    item->id = id;
    read_value(wire, *item);
}

void read_container(TProtocol &wire, gs_thrift &value)
{
    TType key_type = T_STOP, item_type;
    uint32_t count;
    if (value.type == GS_THRIFT_MAP)
        wire.readMapBegin(key_type, item_type, count);
    else
        wire.readListBegin(item_type, count);
    value.key_type = gs_thrift_type(key_type);
    value.item_type = gs_thrift_type(item_type);
    for (uint32_t i = 0; i < count; i++) {
        if (value.type == GS_THRIFT_MAP)
            read_item(wire, value, key_type);
        read_item(wire, value, item_type);
    }
}

void read_value(TProtocol &wire, gs_thrift &value)
{
    TInputRecursionTracker depth(wire);
    std::string text;
    TType type;
    int16_t id;
    switch (value.type) {
    case GS_THRIFT_BOOL:
    case GS_THRIFT_BYTE:
        value.number = static_cast<uint8_t>(read_number(wire, &TProtocol::readByte));
        break;
    case GS_THRIFT_I16:
        value.number = read_number(wire, &TProtocol::readI16);
        break;
    case GS_THRIFT_I32:
        value.number = read_number(wire, &TProtocol::readI32);
        break;
    case GS_THRIFT_I64:
    case GS_THRIFT_DOUBLE:
        value.number = read_number(wire, &TProtocol::readI64);
        break;
    case GS_THRIFT_STRING:
        wire.readBinary(text);
        gs_buffer_append(&value.text, text.data(), text.size());
        break;
    case GS_THRIFT_STRUCT:
        while (wire.readFieldBegin(text, type, id), type != T_STOP)
            read_item(wire, value, type, id);
        break;
    case GS_THRIFT_MAP:
    case GS_THRIFT_SET:
    case GS_THRIFT_LIST:
        read_container(wire, value);
        break;
    default:
        throw TProtocolException("the answer holds a value of an unknown type");
    }
}

void read_reply(TProtocol &wire, gs_thrift &result)
{
    std::string method;
    TMessageType kind;
    int32_t number;
    wire.readMessageBegin(method, kind, number);
    if (kind == T_EXCEPTION) {
        TApplicationException refusal;
        refusal.read(&wire);
        throw TApplicationException(refusal);
    }
    read_value(wire, result);
    wire.getTransport()->readEnd();
}

std::shared_ptr<TTransport> open_transport(const gs_thrift_endpoint &endpoint)
{
    auto socket = std::make_shared<TSocket>(endpoint.host, endpoint.port);
    socket->setConnTimeout(CONNECT_LIMIT_MS);
    socket->setRecvTimeout(SILENCE_LIMIT_MS);
    socket->setSendTimeout(SILENCE_LIMIT_MS);
    socket->open();
    fcntl(socket->getSocketFD(), F_SETFD, FD_CLOEXEC);
    auto stream = std::make_shared<TBufferedTransport>(socket);
    return endpoint.principal ? gs_thrift_log_in(stream, endpoint.principal, endpoint.host)
                              : stream;
}

template <typename Work> gs_status guarded(gs_error *err, Work work)
{
    try {
        work();
        return GS_OK;
    } catch (const TTransportException &failure) {
        return gs_fail(err, GS_UNAVAILABLE, "%s", failure.what());
    } catch (const TApplicationException &failure) {
        bool may_pass = failure.getType() == TApplicationException::INTERNAL_ERROR;
        return gs_fail(err, may_pass ? GS_UNAVAILABLE : GS_FAILED, "%s", failure.what());
    } catch (const std::exception &failure) {
        return gs_fail(err, GS_FAILED, "%s", failure.what());
    }
}

} // namespace

gs_status gs_thrift_connect(const gs_thrift_endpoint *endpoint, gs_thrift_connection **out,
                            gs_error *err)
{
    static std::once_flag silenced;
    std::call_once(silenced, [] { GlobalOutput.setOutputFunction([](const char *) {}); });
    *out = nullptr;
    return guarded(err, [&] {
        *out = new gs_thrift_connection{
            {open_transport(*endpoint), MAX_STRING_BYTES, MAX_ITEMS, true, true}};
    });
}

void gs_thrift_close(gs_thrift_connection *connection)
{
    delete connection;
}

gs_status gs_thrift_call(gs_thrift_connection *connection, const char *method,
                         const gs_thrift *arguments, gs_thrift **out, gs_error *err)
{
    TProtocol &wire = connection->wire;
    gs_thrift *result = gs_thrift_new(GS_THRIFT_STRUCT);
    gs_status status = guarded(err, [&] {
        wire.writeMessageBegin(method, T_CALL, 0);
        write_value(wire, *arguments);
        wire.getTransport()->flush();
        read_reply(wire, *result);
    });
    if (status != GS_OK)
        gs_thrift_free(result);
    *out = status == GS_OK ? result : nullptr;
    return status;
}
