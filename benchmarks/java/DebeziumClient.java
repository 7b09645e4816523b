import io.debezium.embedded.Connect;
import io.debezium.engine.DebeziumEngine;
import java.util.Properties;

/** Debezium's embedded engine, handing over its own records with no conversion to JSON. */
final class DebeziumClient {
  private DebeziumClient() {}

  public static void main(String[] arguments) {
    Properties settings = Task.tuning(arguments[0]);
    settings.setProperty("name", "bench");
    settings.setProperty("topic.prefix", "bench");
    settings.setProperty("connector.class", "io.debezium.connector.postgresql.PostgresConnector");
    settings.setProperty(
        "offset.storage", "org.apache.kafka.connect.storage.MemoryOffsetBackingStore");
    settings.setProperty("database.hostname", Task.HOST);
    settings.setProperty("database.port", Task.PORT);
    settings.setProperty("database.dbname", Task.DATABASE);
    settings.setProperty("database.user", Task.USER);
    settings.setProperty("database.password", Task.PASSWORD);
    settings.setProperty("table.include.list", Task.TABLE);
    settings.setProperty("plugin.name", "pgoutput");
    settings.setProperty("slot.name", Task.SLOT);
    settings.setProperty("snapshot.mode", "no_data");
    // Lineage headers on every record, which nothing here reads.
    settings.setProperty("extended.headers.enabled", "false");

    Tally tally = new Tally(arguments[0]);
    DebeziumEngine.create(Connect.class)
        .using(settings)
        .using(
            (success, message, error) -> {
              new IllegalStateException(message, error).printStackTrace();
              Runtime.getRuntime().halt(1);
            })
        .notifying(
            (changes, committer) -> {
              changes.forEach(change -> tally.add(change.value()));
              if (!changes.isEmpty()) {
                committer.markProcessed(changes.get(changes.size() - 1));
              }
              committer.markBatchFinished();
            })
        .build()
        .run();
  }
}
