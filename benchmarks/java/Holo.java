import com.alibaba.hologres.client.HoloConfig;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;

/** Lets holo-client talk to plain PostgreSQL, with nothing between them. */
final class Holo {
  static final String URL = Task.jdbcUrl("hologres");

  private Holo() {}

  static HoloConfig prepare() throws Exception {
    try (Connection connection = DriverManager.getConnection(URL, Task.USER, Task.PASSWORD)) {
      connection.createStatement().execute(Files.readString(Path.of("benchmarks/java/holo.sql")));
    }
    HoloConfig config = new HoloConfig();
    config.setJdbcUrl(URL + "?currentSchema=public,hologres");
    config.setUsername(Task.USER);
    config.setPassword(Task.PASSWORD);
    return config;
  }
}
