#include "serve/postgres/system_definitions.h"

/* PostgreSQL's own OIDs. */
#define OWNER "10"
#define PG_CATALOG "11"
#define PUBLIC "2200"
#define HEAP "2"

/* For what we have none of. The values give the columns their types. */
#define EMPTY(columns) "SELECT " columns " WHERE false"

const char gs_pg_system_types[] =
    "CREATE TYPE name AS VARCHAR; CREATE TYPE regclass AS VARCHAR; CREATE TYPE regtype AS VARCHAR;"
    "CREATE TYPE regproc AS VARCHAR; CREATE TYPE regnamespace AS VARCHAR;";

/* Views are listed as plain tables, which is all that a reader can tell of them. */
const gs_pg_definition gs_pg_system_tables[] = {
    {"_pg_namespace",
     "SELECT *, " OWNER " nspowner, NULL::text[] nspacl FROM (VALUES (" PG_CATALOG
     ", 'pg_catalog'),"
     " (" PUBLIC ", 'public'), (13000, 'information_schema')) AS spaces(oid, nspname)"},
    {"_pg_class",
     "SELECT gs_oid(name) oid, name relname, " PUBLIC
     " relnamespace, 0 reltype, 0 reloftype, " OWNER " relowner, " HEAP
     " relam, 0 relfilenode, 0 reltablespace, 0 relpages, -1::real reltuples,"
     " 0 reltoastrelid, false relhasindex, false relisshared, 'p' relpersistence, 'r' relkind,"
     " 0 relchecks, false relhasrules, false relhastriggers, false relhassubclass,"
     " false relrowsecurity, false relforcerowsecurity, true relispopulated, 'd' relreplident,"
     " false relispartition, NULL::text[] relacl, NULL::text[] reloptions, NULL::text relpartbound"
     " FROM gs_tables"},
    {"_pg_attribute",
     "SELECT gs_oid(table_name) attrelid, column_name attname, type_oid atttypid,"
     " -1 attstattarget, gs_type(type_oid).size attlen, number attnum, 0 attndims,"
     " modifier atttypmod, 'p' attstorage, '' attcompression, false attnotnull, false atthasdef,"
     " '' attidentity, '' attgenerated, false attisdropped, true attislocal, 0 attinhcount,"
     " 0 attcollation, NULL::text[] attacl, NULL::text[] attoptions, NULL::text[] attfdwoptions"
     " FROM gs_columns"},
    {"_pg_type",
     "SELECT t.id oid, t.name typname, " PG_CATALOG " typnamespace, " OWNER " typowner,"
     " t.size typlen, 'b' typtype, t.category typcategory, true typisdefined, ',' typdelim,"
     " 0 typrelid, t.item typelem, t.list typarray, if(t.item > 0, 'array_in', t.name || 'in')"
     " typinput, 'p' typstorage, false typnotnull, 0 typbasetype, -1 typtypmod, 0 typndims,"
     " 0 typcollation, NULL::text typdefault FROM unnest(gs_types()) AS known(t)"},
    {"_pg_database",
     "SELECT 1 oid, 'geosluice' datname, " OWNER " datdba, 6 AS encoding, 'c' datlocprovider,"
     " false datistemplate, true datallowconn, -1 datconnlimit, 'C' datcollate, 'C' datctype,"
     " NULL::text daticulocale, NULL::text daticurules, NULL::text[] datacl"},
    {"_pg_roles", "SELECT " OWNER " oid, 'geosluice' rolname, false rolsuper"},
    {"_pg_am", "SELECT " HEAP " oid, 'heap' amname, 't' amtype"},
    {"_pg_settings", "FROM gs_variables"},
    {"_pg_tables",
     "SELECT 'public' schemaname, name tablename, 'geosluice' tableowner FROM gs_tables"},

    {"_pg_attrdef", EMPTY("0 oid, 0 adrelid, 0 adnum, '' adbin")},
    {"_pg_collation", EMPTY("0 oid, '' collname, 0 collnamespace")},
    {"_pg_constraint",
     EMPTY("0 oid, 0 relid, '' conname, 0 connamespace, '' contype, false condeferrable, false "
           "condeferred,"
           " false convalidated, 0 conrelid, 0 contypid, 0 conindid, 0 conparentid, 0 confrelid, 0 "
           "relid,"
           " '' confupdtype, '' confdeltype, [0] conkey, [0] confkey, '' conbin, false "
           "connoinherit, false conislocal, 0 coninhcount")},
    {"_pg_cursors", EMPTY("'' AS name")},
    {"_pg_depend",
     EMPTY("0 classid, 0 objid, 0 refclassid, 0 refobjid, 0 refobjsubid, '' deptype")},
    {"_pg_description", EMPTY("0 objoid, 0 classoid, 0 objsubid, '' description")},
    {"_pg_enum", EMPTY("0 oid, 0 enumtypid, 0 enumsortorder, '' enumlabel")},
    {"_pg_extension", EMPTY("0 oid, '' extname, 0 extnamespace, '' extversion")},
    {"_pg_index", EMPTY("0 indexrelid, 0 indrelid, 0 indnatts, 0 indnkeyatts, false indisunique,"
                        " false indnullsnotdistinct, false indisprimary, false indisexclusion,"
                        " false indisclustered, false indisvalid, false indisreplident, [0] indkey,"
                        " [0] indcollation, [0] indclass, [0] indoption, '' indexprs, '' indpred")},
    {"_pg_inherits", EMPTY("0 inhrelid, 0 inhparent, 0 inhseqno, false inhdetachpending")},
    {"_pg_matviews", EMPTY("'' schemaname, '' matviewname")},
    {"_pg_opclass", EMPTY("0 oid, '' opcname, false opcdefault")},
    {"_pg_policy", EMPTY("0 oid, '' polname, 0 polrelid, '' polcmd, false polpermissive,"
                         " '' polqual, '' polwithcheck, [0] polroles")},
    {"_pg_proc", EMPTY("0 oid, '' proname, 0 pronamespace, '' prokind, 0 prorettype")},
    {"_pg_publication", EMPTY("0 oid, '' pubname, false puballtables")},
    {"_pg_publication_namespace", EMPTY("0 oid, 0 pnpubid, 0 pnnspid")},
    {"_pg_publication_rel", EMPTY("0 oid, 0 prpubid, 0 prrelid, '' prqual, [0] prattrs")},
    {"_pg_sequence", EMPTY("0 seqrelid, 0 seqstart, 0 seqincrement, 0 seqmax, 0 seqmin,"
                           " 0 seqcache, false seqcycle")},
    {"_pg_statistic_ext", EMPTY("0 oid, 0 stxrelid, '' stxname, 0 stxnamespace, 0 stxstattarget,"
                                " [0] stxkeys, [''] stxkind")},
    {"_pg_tablespace", EMPTY("0 oid, '' spcname")},
    {"_pg_views", EMPTY("'' schemaname, '' viewname, '' definition")},

    /* information_schema */
    {"schemata", "SELECT 'geosluice' catalog_name, nspname schema_name, 'geosluice' schema_owner"
                 " FROM _pg_namespace"},
    {"tables", "SELECT 'geosluice' table_catalog, 'public' table_schema, name table_name,"
               " 'BASE TABLE' table_type, 'NO' is_insertable_into FROM gs_tables"},
    {"columns",
     "SELECT 'geosluice' table_catalog, 'public' table_schema, table_name, column_name,"
     " number ordinal_position, NULL::text column_default, 'YES' is_nullable,"
     " if(gs_type(type_oid).item > 0, 'ARRAY', gs_type(type_oid).sql_name) data_type,"
     " NULL::int character_maximum_length, gs_precision(modifier) numeric_precision,"
     " gs_scale(modifier) numeric_scale, NULL::int datetime_precision, 'pg_catalog' udt_schema,"
     " gs_type(type_oid).name udt_name, 'NO' is_identity, 'NEVER' is_generated FROM gs_columns"},
    {"views", EMPTY("'' table_catalog, '' table_schema, '' table_name, '' view_definition")},
    {"table_constraints", EMPTY("'' constraint_schema, '' constraint_name, '' table_catalog,"
                                " '' table_schema, '' table_name, '' constraint_type")},
    {"key_column_usage",
     EMPTY("'' constraint_schema, '' constraint_name, '' table_catalog,"
           " '' table_schema, '' table_name, '' column_name, 0 ordinal_position")},
    {0},
};

const gs_pg_definition gs_pg_system_functions[] = {
    /* A table's OID comes from its name, so that every worker agrees on it. */
    {"gs_oid", "(name) AS (16384 + hash(name) % 2000000000)::int"},
    {"gs_type", "(wanted) AS list_filter(gs_types(), t -> t.id = wanted)[1]"},
    {"gs_precision", "(modifier) AS CASE WHEN modifier > 0 THEN (modifier - 4) >> 16 END"},
    {"gs_scale", "(modifier) AS CASE WHEN modifier > 0 THEN (modifier - 4) & 65535 END"},

    {"array_lower", "(list, dimension) AS CASE WHEN len(list) > 0 THEN 1 END"},
    {"array_upper", "(list, dimension) AS nullif(len(list), 0)"},
    {"current_schemas", "(implicit) AS if(implicit, ['pg_catalog', 'public'], ['public'])"},
    {"parse_ident",
     "(text) AS list_transform(regexp_extract_all(text, '(\"[^\"]*\")+|[^.]+'), part ->"
     " if(part[1] = '\"', replace(part[2:-2], '\"\"', '\"'), lower(part)))"},
    {"quote_ident", "(text) AS if(text ~ '[a-z_][a-z0-9_]*', text,"
                    " '\"' || replace(text, '\"', '\"\"') || '\"')"},

    {"_format_type", "(type, modifier) AS gs_type(type).sql_name || coalesce('(' ||"
                     " gs_precision(modifier) || ',' || gs_scale(modifier) || ')', '')"},
    {"_to_regclass", "(text) AS coalesce(try_cast(text AS int), gs_oid(parse_ident(text)[-1]))"},
    {"_to_regtype", "(text) AS list_filter(gs_types(), t -> text IN (t.name, t.sql_name))[1].id"},
    {"_pg_encoding_to_char", "(code) AS 'UTF8'"},
    {"_pg_get_userbyid", "(id) AS 'geosluice'"},
    {"_pg_is_in_recovery", "() AS false"},
    {"_pg_collation_is_visible", "(id) AS true"},
    {"_pg_function_is_visible", "(id) AS true"},
    {"_pg_table_is_visible", "(id) AS true"},
    {"_pg_type_is_visible", "(id) AS true"},
    {"_pg_relation_is_publishable", "(id) AS false"},
    {"_pg_expandarray", "(list) AS {x: 0, n: 0}"},
    {"_pg_get_constraintdef", "(id) AS NULL::text, (id, pretty) AS NULL::text"},
    {"_pg_get_expr", "(tree, id) AS NULL::text, (tree, id, pretty) AS NULL::text"},
    {"_pg_get_indexdef", "(id) AS NULL::text, (id, number, pretty) AS NULL::text"},
    {"_pg_get_serial_sequence", "(table_name, column_name) AS NULL::text"},
    {"_pg_get_statisticsobjdef_columns", "(id) AS NULL::text"},
    {"_pg_get_viewdef", "(id) AS NULL::text, (id, pretty) AS NULL::text"},
    {"_pg_get_function_arguments", "(id) AS NULL::text"},
    {"_pg_get_function_result", "(id) AS NULL::text"},
    {"_pg_partition_ancestors", "(id) AS NULL::int"},
    {"_pg_size_pretty", "(size) AS NULL::text"},
    {"_pg_table_size", "(id) AS NULL::bigint"},
    {0},
};
