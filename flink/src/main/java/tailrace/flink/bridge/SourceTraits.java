package tailrace.flink.bridge;

import java.util.List;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.table.connector.ChangelogMode;

/** What the engine says of a source before any row is read. */
public final class SourceTraits {
  /** In the order of the engine's ChangeMode. */
  private static final ChangelogMode[] MODES = {
    ChangelogMode.insertOnly(), ChangelogMode.all(), ChangelogMode.upsert()
  };

  public final List<String> columns;
  public final List<String> key;
  public final ChangelogMode changes;
  public final boolean bounded;
  public final boolean startsMidHistory;

  SourceTraits(JsonNode answer) {
    columns = List.of(Json.texts(answer.get("columns")));
    key = List.of(Json.texts(answer.get("key")));
    changes = MODES[answer.get("changeMode").asInt()];
    bounded = answer.get("bounded").asBoolean();
    startsMidHistory = answer.get("startsMidHistory").asBoolean();
  }
}
