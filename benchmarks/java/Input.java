import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/** The probes of a lookup or the rows of an upsert, in memory. A probe starts with its position. */
record Input(List<Object[]> rows) {
  static Input fetch(String jdbcUrl) throws SQLException {
    try (Connection connection = DriverManager.getConnection(jdbcUrl, Task.USER, Task.PASSWORD);
        ResultSet result = connection.createStatement().executeQuery("TABLE " + Task.INPUT)) {
      List<Object[]> rows = new ArrayList<>();
      while (result.next()) {
        Object[] row = new Object[result.getMetaData().getColumnCount()];
        for (int i = 0; i < row.length; i++) {
          row[i] = result.getObject(i + 1);
        }
        rows.add(row);
      }
      return new Input(rows);
    }
  }

  Input first(int count) {
    return new Input(rows.subList(0, Math.min(count, rows.size())));
  }

  Input forWarmUp() {
    return first(50_000);
  }
}
