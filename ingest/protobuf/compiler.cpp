extern "C" {
#include "ingest/protobuf/compiler.h"

#include "ingest/protobuf/known_files.h"
}

#include <google/protobuf/compiler/parser.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/descriptor_database.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <set>

namespace proto = google::protobuf;

namespace
{

// Keeps the first error, since the others mostly follow from it.
struct errors final : proto::io::ErrorCollector, proto::DescriptorPool::ErrorCollector {
    std::string first, parsed_file;

    void add(std::string_view place, std::string_view message)
    {
        if (first.empty())
            first.append(place).append(": ").append(message);
    }

    void RecordError(int line, int /*column*/, absl::string_view message) override
    {
        add(parsed_file + ":" + std::to_string(line + 1), message);
    }

    void RecordError(absl::string_view file, absl::string_view /*element*/,
                     const proto::Message * /*descriptor*/, ErrorLocation /*location*/,
                     absl::string_view message) override
    {
        add(file, message);
    }
};

struct files final : proto::DescriptorDatabase {
    const gs_proto_schema &schema;
    proto::FileDescriptorSet given;
    errors found;

    explicit files(const gs_proto_schema &wanted) : schema(wanted)
    {
    }

    bool parse(const std::string &name, gs_proto_file file, proto::FileDescriptorProto *out)
    {
        proto::io::ArrayInputStream input(file.contents.data, static_cast<int>(file.contents.size));
        found.parsed_file = name;
        if (file.form == GS_PROTO_TEXT) {
            proto::io::Tokenizer tokens(&input, &found);
            proto::compiler::Parser parser;
            parser.RecordErrorsTo(&found);
            parser.Parse(&tokens, out);
        } else if (!out->ParseFromZeroCopyStream(&input)) {
            found.add(name, "it is neither a .proto file nor a descriptor");
        }
        out->set_name(name);
        return found.first.empty();
    }

    void parse_given()
    {
        gs_bytes contents = schema.file.contents;
        if (schema.file.form != GS_PROTO_DESCRIPTOR_SET)
            parse(schema.name, schema.file, given.add_file());
        else if (!given.ParseFromArray(contents.data, static_cast<int>(contents.size)))
            found.add(schema.name, "it is no descriptor set, and its name does not end in .proto");
    }

    bool FindFileByName(absl::string_view wanted, proto::FileDescriptorProto *out) override
    {
        std::string name(wanted);
        const proto::FileDescriptor *own =
            name.starts_with("google/protobuf/")
                ? proto::DescriptorPool::generated_pool()->FindFileByName(name)
                : nullptr;
        if (own) {
            own->CopyTo(out);
            return true;
        }
        for (const proto::FileDescriptorProto &file : given.file()) {
            if (file.name() == name) {
                *out = file;
                return true;
            }
        }
        gs_proto_file file;
        return (schema.find_import(schema.context, name.c_str(), &file) ||
                gs_proto_find_known_file(name.c_str(), &file)) &&
               parse(name, file, out);
    }

    bool FindFileContainingSymbol(absl::string_view /*name*/,
                                  proto::FileDescriptorProto * /*out*/) override
    {
        return false;
    }

    bool FindFileContainingExtension(absl::string_view /*type*/, int /*number*/,
                                     proto::FileDescriptorProto * /*out*/) override
    {
        return false;
    }
};

void add_after_imports(const proto::FileDescriptor *file,
                       std::set<const proto::FileDescriptor *> &added,
                       proto::FileDescriptorSet &out)
{
    if (!added.insert(file).second)
        return;
    for (int i = 0; i < file->dependency_count(); i++)
        add_after_imports(file->dependency(i), added, out);
    file->CopyTo(out.add_file());
}

} // namespace

gs_status gs_proto_compile(const gs_proto_schema *schema, gs_buffer *out, gs_error *err)
{
    files database(*schema);
    database.parse_given();
    proto::DescriptorPool pool(&database, &database.found);
    proto::FileDescriptorSet compiled;
    std::set<const proto::FileDescriptor *> added;
    for (const proto::FileDescriptorProto &given : database.given.file()) {
        if (!database.found.first.empty())
            break;
        if (const proto::FileDescriptor *file = pool.FindFileByName(given.name()))
            add_after_imports(file, added, compiled);
    }
    if (!database.found.first.empty()) {
        gs_error_set(err, "%s", database.found.first.c_str());
        return GS_BAD_INPUT;
    }
    std::string bytes = compiled.SerializeAsString();
    gs_buffer_append(out, bytes.data(), bytes.size());
    return GS_OK;
}
