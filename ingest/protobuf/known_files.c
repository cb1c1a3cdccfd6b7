#include "ingest/protobuf/known_files.h"

#define PACKAGE(name) "syntax = 'proto3'; package " name "; "
#define GOOGLE(name, ...) {"google/type/" name ".proto", PACKAGE("google.type") __VA_ARGS__}

static const struct {
    const char *name, *text;
} known_files[] = {
    GOOGLE("calendar_period",
           "enum CalendarPeriod { CALENDAR_PERIOD_UNSPECIFIED = 0; DAY = 1; WEEK = 2;"
           " FORTNIGHT = 3; MONTH = 4; QUARTER = 5; HALF = 6; YEAR = 7; }"),
    GOOGLE("color", "import 'google/protobuf/wrappers.proto';"
                    "message Color { float red = 1; float green = 2; float blue = 3;"
                    " google.protobuf.FloatValue alpha = 4; }"),
    GOOGLE("date", "message Date { int32 year = 1; int32 month = 2; int32 day = 3; }"),
    GOOGLE("datetime",
           "import 'google/protobuf/duration.proto';"
           "message DateTime { int32 year = 1; int32 month = 2; int32 day = 3; int32 hours = 4;"
           " int32 minutes = 5; int32 seconds = 6; int32 nanos = 7; oneof time_offset {"
           " google.protobuf.Duration utc_offset = 8; TimeZone time_zone = 9; } }"
           "message TimeZone { string id = 1; string version = 2; }"),
    GOOGLE("dayofweek",
           "enum DayOfWeek { DAY_OF_WEEK_UNSPECIFIED = 0; MONDAY = 1; TUESDAY = 2; WEDNESDAY = 3;"
           " THURSDAY = 4; FRIDAY = 5; SATURDAY = 6; SUNDAY = 7; }"),
    GOOGLE("decimal", "message Decimal { string value = 1; }"),
    GOOGLE("expr", "message Expr { string expression = 1; string title = 2;"
                   " string description = 3; string location = 4; }"),
    GOOGLE("fraction", "message Fraction { int64 numerator = 1; int64 denominator = 2; }"),
    GOOGLE("interval", "import 'google/protobuf/timestamp.proto';"
                       "message Interval { google.protobuf.Timestamp start_time = 1;"
                       " google.protobuf.Timestamp end_time = 2; }"),
    GOOGLE("latlng", "message LatLng { double latitude = 1; double longitude = 2; }"),
    GOOGLE("money",
           "message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }"),
    GOOGLE("month", "enum Month { MONTH_UNSPECIFIED = 0; JANUARY = 1; FEBRUARY = 2; MARCH = 3;"
                    " APRIL = 4; MAY = 5; JUNE = 6; JULY = 7; AUGUST = 8; SEPTEMBER = 9;"
                    " OCTOBER = 10; NOVEMBER = 11; DECEMBER = 12; }"),
    GOOGLE("phone_number",
           "message PhoneNumber { message ShortCode { string region_code = 1; string number = 2; }"
           " oneof kind { string e164_number = 1; ShortCode short_code = 2; }"
           " string extension = 3; }"),
    GOOGLE("postal_address",
           "message PostalAddress { int32 revision = 1; string region_code = 2;"
           " string language_code = 3; string postal_code = 4; string sorting_code = 5;"
           " string administrative_area = 6; string locality = 7; string sublocality = 8;"
           " repeated string address_lines = 9; repeated string recipients = 10;"
           " string organization = 11; }"),
    GOOGLE("quaternion",
           "message Quaternion { double x = 1; double y = 2; double z = 3; double w = 4; }"),
    GOOGLE("timeofday", "message TimeOfDay { int32 hours = 1; int32 minutes = 2;"
                        " int32 seconds = 3; int32 nanos = 4; }"),
    {"confluent/meta.proto",
     PACKAGE("confluent") "import 'google/protobuf/descriptor.proto';"
                          "message Meta { string doc = 1; map<string, string> params = 2;"
                          " repeated string tags = 3; repeated Rule rules = 4; }"
                          "message Rule { string name = 1; string doc = 2; string expr = 3;"
                          " string sql = 4; }"
                          "extend google.protobuf.FileOptions { Meta file_meta = 1088; }"
                          "extend google.protobuf.MessageOptions { Meta message_meta = 1088; }"
                          "extend google.protobuf.FieldOptions { Meta field_meta = 1088; }"
                          "extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }"
                          "extend google.protobuf.EnumValueOptions {"
                          " Meta enum_value_meta = 1088; }"},
    {"confluent/type/decimal.proto",
     PACKAGE("confluent.type") "message Decimal { bytes value = 1; uint32 precision = 2;"
                               " int32 scale = 3; }"},
    /* The name under which Confluent's Python client long had it. */
    {"confluent/types/decimal.proto",
     PACKAGE("confluent.type") "import public 'confluent/type/decimal.proto';"},
    {"confluent/type/variant.proto",
     PACKAGE("confluent.type") "message Variant { bytes metadata = 1; bytes value = 2; }"},
};

bool gs_proto_find_known_file(const char *name, gs_proto_file *out)
{
    for (size_t i = 0; i < GS_COUNT(known_files); i++) {
        if (strcmp(known_files[i].name, name) == 0) {
            *out = (gs_proto_file){GS_PROTO_TEXT, gs_bytes_of(known_files[i].text)};
            return true;
        }
    }
    return false;
}
