// What test_postgres_clients.py does with PostgreSQL's JDBC driver.

import java.math.BigDecimal;
import java.sql.*;
import java.time.Instant;
import java.util.*;
import java.util.concurrent.FutureTask;

class Jdbc {
    static void print(String name, ResultSet rows, String column) throws SQLException {
        var values = new StringJoiner(" ");
        while (rows.next()) values.add(rows.getString(column));
        System.out.println(name + "=" + values);
    }

    static void listTables(DatabaseMetaData meta) throws SQLException {
        print("schemas", meta.getSchemas(), "TABLE_SCHEM");
        print("tables", meta.getTables(null, "public", "%", new String[] {"TABLE"}), "TABLE_NAME");
        print("columns", meta.getColumns(null, "public", "events", "%"), "COLUMN_NAME");
        print("keys", meta.getPrimaryKeys(null, "public", "events"), "COLUMN_NAME");
    }

    static void filter(Connection db) throws SQLException {
        var inside = db.prepareStatement(
                "select n from events where in_polygon(?) and event_time >= ? order by n");
        inside.setString(1, System.getenv("SHAPE"));
        inside.setTimestamp(2, Timestamp.from(Instant.parse("2025-01-01T00:10:00Z")));
        inside.setFetchSize(40);
        print("inside", inside.executeQuery(), "n");
    }

    static void stream(Connection db) throws SQLException {
        try (var endless = db.createStatement()) {
            endless.setFetchSize(2);
            var rows = endless.executeQuery("select * from range(1000000000000)");
            var values = new StringJoiner(" ");
            for (int i = 0; i < 3 && rows.next(); i++) values.add(rows.getString(1));
            System.out.println("streamed=" + values);
        }
    }

    // From its fifth run on, the driver names the statement and asks for binary values.
    static void repeat(Connection db) throws SQLException {
        var statement = db.prepareStatement("select min(event_time), ? * 1.0, ?::date, ? from events");
        var values = new StringJoiner(" ");
        for (int run = 0; run < 7; run++) {
            statement.setBigDecimal(1, new BigDecimal("12.5"));
            statement.setDate(2, java.sql.Date.valueOf("2025-06-01"));
            statement.setObject(3, new long[] {1, 2});
            var row = statement.executeQuery();
            row.next();
            values.add(row.getTimestamp(1).toInstant().toString());
            values.add(row.getBigDecimal(2).toString()).add(row.getDate(3).toString());
            values.add(Arrays.toString((Object[]) row.getArray(4).getArray()).replace(" ", ""));
        }
        System.out.println("values=" + values);
    }

    static void cancel(Connection db) throws SQLException {
        var statement = db.createStatement();
        new Thread(new FutureTask<>(() -> {
            System.in.read();
            statement.cancel();
            return null;
        })).start();
        System.out.println("endless");
        try {
            statement.executeQuery(System.getenv("ENDLESS"));
        } catch (SQLException failure) {
            System.out.println("cancelled=" + failure.getSQLState());
        }
    }

    public static void main(String[] arguments) throws SQLException {
        String url = "jdbc:postgresql://127.0.0.1:" + System.getenv("PORT") + "/geosluice";
        try (var db = DriverManager.getConnection(url, "planner", System.getenv("PASSWORD"))) {
            listTables(db.getMetaData());
            db.setReadOnly(true);
            db.setAutoCommit(false);
            filter(db);
            stream(db);
            repeat(db);
            db.commit();
            cancel(db);
        }
    }
}
