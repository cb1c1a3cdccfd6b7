#include "catalog/formats/stac.h"

#include "core/text.h"
#include "core/timestamp.h"

#include <ctype.h>
#include <strings.h>

static const struct {
    const char *name, *short_name, *prefix;
    size_t digits;
} hashes[] = {
    {"MD5", "MD5", "d50110", 32},
    {"SHA-1", "SHA1", "1114", 40},
    {"SHA-256", "SHA256", "1220", 64},
    {"SHA-512", "SHA512", "1340", 128},
};

json_t *gs_multihash_of(const char *algorithm, const char *hex_digest)
{
    for (size_t i = 0; i < GS_COUNT(hashes); i++) {
        if ((strcasecmp(algorithm, hashes[i].name) != 0 &&
             strcasecmp(algorithm, hashes[i].short_name) != 0) ||
            strspn(hex_digest, "0123456789abcdefABCDEF") != hashes[i].digits ||
            hex_digest[hashes[i].digits])
            continue;
        char *text = gs_format("%s%s", hashes[i].prefix, hex_digest);
        gs_stac_lower_name(text);
        json_t *multihash = json_string(text);
        free(text);
        return multihash;
    }
    return NULL;
}

const char *gs_multihash_split(const char *multihash, const char **hex_digest)
{
    for (size_t i = 0; i < GS_COUNT(hashes); i++) {
        size_t skipped = strlen(hashes[i].prefix);
        if (strncasecmp(multihash, hashes[i].prefix, skipped) == 0 &&
            strlen(multihash) == skipped + hashes[i].digits) {
            *hex_digest = multihash + skipped;
            return hashes[i].name;
        }
    }
    return NULL;
}

void gs_stac_lower_name(char *name)
{
    for (char *c = name; *c; c++)
        *c = (char)(*c == '_' || *c == ' ' ? '-' : tolower((unsigned char)*c));
}

json_t *gs_stac_platforms(const char *written)
{
    json_t *seen = json_object();
    for (size_t size; *written; written += size + (written[size] == ',')) {
        gs_bytes name = gs_text_trim((gs_bytes){written, size = strcspn(written, ",")});
        if (name.size > 0)
            json_object_setn_new(seen, name.data, name.size, json_stringn(name.data, name.size));
    }
    json_t *names = gs_json_values(seen);
    json_decref(seen);
    return names;
}

char *gs_stac_platform(const char *written)
{
    json_t *names = gs_stac_platforms(written);
    gs_buffer text = {0};
    for (size_t i = 0; i < json_array_size(names); i++)
        gs_buffer_printf(&text, "%s%s", i > 0 ? "," : "",
                         json_string_value(json_array_get(names, i)));
    json_decref(names);
    return gs_buffer_text(&text);
}

bool gs_stac_is_collection(const json_t *stac)
{
    return strcmp(gs_json_text(stac, "type"), "Collection") == 0;
}

json_t *gs_stac_fields(const json_t *stac)
{
    return gs_stac_is_collection(stac) ? (json_t *)stac : json_object_get(stac, "properties");
}

bool gs_asset_has_role(const json_t *asset, const char *role)
{
    const json_t *roles = json_object_get(asset, "roles");
    for (size_t i = 0; i < json_array_size(roles); i++) {
        const char *name = json_string_value(json_array_get(roles, i));
        if (name && strcmp(name, role) == 0)
            return true;
    }
    return false;
}

char *gs_href_file_name(const char *href)
{
    size_t end = strstr(href, "://") ? strcspn(href, "?#") : strlen(href), start = end;
    while (start > 0 && href[start - 1] != '/')
        start--;
    return gs_strndup(href + start, end - start);
}

int64_t gs_stac_updated_us(const json_t *stac)
{
    int64_t time_us;
    const char *text = gs_json_text(gs_stac_fields(stac), "updated");
    return gs_timestamp_parse(gs_bytes_of(text), &time_us) ? time_us : 0;
}
