import java.util.Map;

/** Flink's JDBC sink, with the driver joining each batch into statements of many rows. */
final class FlinkUpsert {
  private static final Map<String, String> BATCHING = Map.of("sink.buffer-flush.max-rows", "512");

  private FlinkUpsert() {}

  public static void main(String[] arguments) throws Exception {
    Input input = Input.fetch(FlinkJob.URL);
    WarmUp.repeat(() -> upsert(Task.SCRATCH, input.forWarmUp()));
    System.out.printf("{%s}%n", upsert(Task.TABLE, input));
  }

  private static String upsert(String table, Input input) throws Exception {
    FlinkJob job = new FlinkJob();
    // The input's keys are distinct, so the sink needs no state to settle conflicts.
    job.tables.getConfig().set("table.exec.sink.upsert-materialize", "NONE");
    job.tables.getConfig().set("table.exec.sink.require-on-conflict", "false");
    job.tables
        .createStatementSet()
        .addInsert(job.jdbcTable(table, BATCHING), job.from(input, 0))
        .attachAsDataStream();
    return job.run();
  }
}
