package tailrace.flink;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.configuration.Configuration;
import tailrace.flink.hologres.HologresConfigs;

/** The PostgreSQL or Hologres sandbox that the PG* variables name, as JDBC sees it. */
final class Server {
  static final boolean IS_HOLOGRES = Boolean.getBoolean("hologres");

  private static final String ENDPOINT = System.getenv("PGHOST") + ":" + System.getenv("PGPORT");
  private static final String DATABASE = System.getenv("PGDATABASE");
  private static final String USER = System.getenv("PGUSER");
  private static final String PASSWORD = System.getenv("PGPASSWORD");

  private Server() {}

  static Configuration options(String table) {
    return new Configuration()
        .set(HologresConfigs.ENDPOINT, ENDPOINT)
        .set(HologresConfigs.DATABASE, DATABASE)
        .set(HologresConfigs.USERNAME, USER)
        .set(HologresConfigs.PASSWORD, PASSWORD)
        .set(HologresConfigs.TABLE, table);
  }

  /** One that can be followed and looked up. On Hologres, a column decides each row's shard. */
  static void createTable(String name, String columns, String shardColumn) {
    execute("DROP TABLE IF EXISTS " + name);
    execute(
        String.format(
            IS_HOLOGRES
                ? "CREATE TABLE %s (%s) WITH (binlog_level = 'replica', orientation = 'row', "
                    + "distribution_key = '%s')"
                : "CREATE TABLE %s (%s); ALTER TABLE %1$s REPLICA IDENTITY FULL",
            name,
            columns,
            shardColumn));
  }

  /** Gives the first column of any result. */
  static List<String> execute(String sql) {
    String url = "jdbc:postgresql://" + ENDPOINT + "/" + DATABASE;
    try (Connection connection = DriverManager.getConnection(url, USER, PASSWORD);
        Statement statement = connection.createStatement()) {
      List<String> values = new ArrayList<>();
      if (statement.execute(sql)) {
        for (ResultSet rows = statement.getResultSet(); rows.next(); ) {
          values.add(rows.getString(1));
        }
      }
      return values;
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }
}
