// What test_postgres_clients.py does with pgx, which is the driver of Grafana's data source.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Grafana's query builder asks in this form whether a table's schema is on the search path.
const onPath = `quote_ident(table_schema) IN (
	SELECT CASE WHEN trim(s[i]) = '"$user"' THEN user ELSE trim(s[i]) END
	FROM generate_series(array_lower(string_to_array(current_setting('search_path'), ','), 1),
	                     array_upper(string_to_array(current_setting('search_path'), ','), 1)) AS i,
	     string_to_array(current_setting('search_path'), ',') s)`

var grafana = map[string]string{
	"version":   `SELECT current_setting('server_version_num')::int/100 AS version`,
	"timescale": `SELECT extversion FROM pg_extension WHERE extname = 'timescaledb'`,
	"tables": `SELECT CASE WHEN ` + onPath + ` THEN quote_ident(table_name)
		ELSE quote_ident(table_schema) || '.' || quote_ident(table_name) END AS "table"
		FROM information_schema.tables WHERE quote_ident(table_schema) NOT IN ('pg_catalog')
		ORDER BY CASE WHEN ` + onPath + ` THEN 0 ELSE 1 END, 1`,
	"columns": `SELECT quote_ident(column_name) AS "column", data_type AS "type"
		FROM information_schema.columns WHERE CASE WHEN array_length(parse_ident('events'), 1) = 2
		THEN quote_ident(table_schema) = (parse_ident('events'))[1]
		AND quote_ident(table_name) = (parse_ident('events'))[2]
		ELSE quote_ident(table_name) = 'events' AND ` + onPath + ` END`,
	// What the macros $__timeGroupAlias and $__timeFilter become.
	"series": `SELECT floor(extract(epoch from event_time)/3600)*3600 AS "time", count(*) FROM events
		WHERE event_time BETWEEN '2025-01-01T00:00:00Z' AND '2025-01-01T02:00:00.123456789Z'
		GROUP BY 1 ORDER BY 1`,
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func report(name string, value any) {
	fmt.Printf("%s=%s\n", name, must(json.Marshal(value)))
}

func query(db *pgx.Conn, sql string, arguments ...any) [][]any {
	rows := must(db.Query(context.Background(), sql, arguments...))
	return must(pgx.CollectRows(rows, pgx.CollectableRow.Values))
}

func main() {
	ctx := context.Background()
	db := must(pgx.Connect(ctx, os.ExpandEnv("postgres://planner:$PASSWORD@127.0.0.1:$PORT/geosluice")))
	must(0, db.Ping(ctx))
	for name, sql := range grafana {
		report(name, query(db, sql))
	}
	report("inside", query(db,
		"select n from events where in_polygon($1) and n >= $2 and event_time < $3 order by n limit $4",
		os.Getenv("SHAPE"), 100, time.Now(), 50))

	go func() {
		must(io.ReadAll(os.Stdin))
		must(0, db.PgConn().CancelRequest(ctx))
	}()
	fmt.Println("endless")
	var failure *pgconn.PgError
	if _, err := db.Exec(ctx, os.Getenv("ENDLESS")); errors.As(err, &failure) {
		report("cancelled", failure.Code)
	}
}
